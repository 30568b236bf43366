# promtool test rules deploy/prometheus/rules_test.yaml
# Samples are a minute apart, so +60 is a rate of 1.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: a restart is no drop, and namespaces stay apart
    interval: 1m
    input_series:
      - {series: 'tailspan_ingested_events_total{namespace="shop", pod="a", source="app"}', values: 6000+60x10}
      - {series: 'tailspan_ingested_events_total{namespace="shop", pod="b", source="app"}', values: 6000+120x7 120+120x2}
      - {series: 'tailspan_ingested_events_total{namespace="mail", pod="a", source="app"}', values: 6000+60x10}
      - {series: 'tailspan_ingested_bytes_total{namespace="shop", pod="a", source="app"}', values: 0+600x10}
      - {series: 'tailspan_ingested_bytes_total{namespace="shop", pod="b", source="app"}', values: 0+1200x10}
      - {series: 'tailspan_query_runs_total{namespace="shop", pod="a", query="q", outcome="ok"}', values: 0+15x10}
      - {series: 'tailspan_query_runs_total{namespace="shop", pod="b", query="q", outcome="ok"}', values: 0+15x10}
    promql_expr_test:
      - expr: round(namespace_source:tailspan_ingested_events:rate5m)
        eval_time: 10m
        exp_samples:
          - {labels: '{namespace="shop", source="app"}', value: 3}
          - {labels: '{namespace="mail", source="app"}', value: 1}
      - expr: round(namespace_source:tailspan_ingested_bytes:rate5m)
        eval_time: 10m
        exp_samples: [{labels: '{namespace="shop", source="app"}', value: 30}]
      - expr: round(60 * namespace_query_outcome:tailspan_query_runs:rate5m)
        eval_time: 10m
        exp_samples: [{labels: '{namespace="shop", query="q", outcome="ok"}', value: 30}]

  - name: a quantile and a ratio are those of all pods together, not a mean of each pod's
    interval: 1m
    input_series:
      - {series: 'tailspan_query_duration_seconds_bucket{namespace="shop", pod="a", query="q", le="1"}', values: 0+5880x10}
      - {series: 'tailspan_query_duration_seconds_bucket{namespace="shop", pod="a", query="q", le="9"}', values: 0+5880x10}
      - {series: 'tailspan_query_duration_seconds_bucket{namespace="shop", pod="a", query="q", le="+Inf"}', values: 0+5880x10}
      - {series: 'tailspan_query_duration_seconds_bucket{namespace="shop", pod="b", query="q", le="1"}', values: 0+0x10}
      - {series: 'tailspan_query_duration_seconds_bucket{namespace="shop", pod="b", query="q", le="9"}', values: 0+120x10}
      - {series: 'tailspan_query_duration_seconds_bucket{namespace="shop", pod="b", query="q", le="+Inf"}', values: 0+120x10}
      - {series: 'tailspan_prefilter_skipped_bytes_total{namespace="shop", pod="a", query="q"}', values: 0+540x10}
      - {series: 'tailspan_prefilter_searched_bytes_total{namespace="shop", pod="a", query="q"}', values: 0+0x10}
      - {series: 'tailspan_prefilter_skipped_bytes_total{namespace="shop", pod="b", query="q"}', values: 0+0x10}
      - {series: 'tailspan_prefilter_searched_bytes_total{namespace="shop", pod="b", query="q"}', values: 0+60x10}
      - {series: 'tailspan_prefilter_skipped_bytes_total{namespace="shop", pod="a", query="idle"}', values: 0+0x10}
      - {series: 'tailspan_prefilter_searched_bytes_total{namespace="shop", pod="a", query="idle"}', values: 0+0x10}
    promql_expr_test:
      - expr: round(namespace_query_le:tailspan_query_duration_seconds_bucket:rate5m{le="9"})
        eval_time: 10m
        exp_samples: [{labels: '{namespace="shop", query="q", le="9"}', value: 100}]
      - expr: round(10 * namespace_query:tailspan_query_duration_seconds:p99_rate5m)
        eval_time: 10m
        exp_samples: [{labels: '{namespace="shop", query="q"}', value: 50}]
      - expr: round(100 * namespace_query:tailspan_prefilter_skipped_per_bytes:ratio_rate5m)
        eval_time: 10m
        exp_samples: [{labels: '{namespace="shop", query="q"}', value: 90}]

  - name: a step's time adds up over pods, and a pod's over steps
    interval: 1m
    input_series:
      - {series: 'tailspan_step_seconds_total{namespace="shop", pod="a", query="q", step_id="1", kind="regex"}', values: 0+6x10}
      - {series: 'tailspan_step_seconds_total{namespace="shop", pod="a", query="q", step_id="2", kind="count"}', values: 0+12x10}
      - {series: 'tailspan_step_seconds_total{namespace="shop", pod="b", query="q", step_id="1", kind="regex"}', values: 0+30x10}
    promql_expr_test:
      - expr: round(100 * namespace_query_step:tailspan_step_seconds:rate5m)
        eval_time: 10m
        exp_samples:
          - {labels: '{namespace="shop", query="q", step_id="1", kind="regex"}', value: 60}
          - {labels: '{namespace="shop", query="q", step_id="2", kind="count"}', value: 20}
      - expr: round(100 * namespace_query:tailspan_step_seconds_per_pod:rate5m)
        eval_time: 10m
        exp_samples: [{labels: '{namespace="shop", query="q"}', value: 40}]

  - name: a tailspan that is down alerts, and another program does not
    interval: 1m
    input_series:
      - {series: 'up{job="j", instance="1", namespace="shop", pod="a", container="tailspan"}', values: 0+0x10}
      - {series: 'up{job="j", instance="2", namespace="shop", pod="b"}', values: 1 0+0x9}
      - {series: 'tailspan_build_info{job="j", instance="2", namespace="shop", pod="b"}', values: 1 stale}
      - {series: 'up{job="j", instance="3", namespace="shop", pod="database"}', values: 0+0x10}
    alert_rule_test:
      - {alertname: TailspanDown, eval_time: 4m}
      - alertname: TailspanDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: "1", namespace: shop, pod: a, container: tailspan}
            exp_annotations:
              summary: tailspan cannot be scraped.
              description: The metrics of shop/a are missing from every sum.
              runbook: docs/runbook.md#tailspandown
          - exp_labels: {severity: warning, job: j, instance: "2", namespace: shop, pod: b}
            exp_annotations:
              summary: tailspan cannot be scraped.
              description: The metrics of shop/b are missing from every sum.
              runbook: docs/runbook.md#tailspandown

  - name: lag is judged by the pace of reading
    interval: 1m
    input_series:
      - {series: 'tailspan_source_lag_bytes{namespace="shop", pod="stuck", source="app"}', values: 1048576+0x10}
      - {series: 'tailspan_ingested_bytes_total{namespace="shop", pod="stuck", source="app"}', values: 0+0x10}
      - {series: 'tailspan_source_lag_bytes{namespace="shop", pod="busy", source="app"}', values: 1048576+0x10}
      - {series: 'tailspan_ingested_bytes_total{namespace="shop", pod="busy", source="app"}', values: 0+60000000x10}
      - {series: 'tailspan_source_lag_bytes{namespace="shop", pod="quiet", source="app"}', values: 80+0x10}
      - {series: 'tailspan_ingested_bytes_total{namespace="shop", pod="quiet", source="app"}', values: 0+0x10}
    alert_rule_test:
      - {alertname: TailspanLagging, eval_time: 5m}
      - alertname: TailspanLagging
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, pod: stuck, source: app}
            exp_annotations:
              summary: tailspan is over a minute behind its logs.
              description: shop/stuck has 1MiB of app left to read, so its counters are late.
              runbook: docs/runbook.md#tailspanlagging

  - name: a loss alerts at once, even before the first scrape, and a gap in scrapes does not repeat it
    interval: 1m
    input_series:
      - {series: 'tailspan_lost_bytes_total{namespace="shop", pod="a", source="app", reason="deleted"}', values: 0+0x19 9+0x19 _x10 9+0x30}
      - {series: 'tailspan_lost_bytes_total{namespace="shop", pod="new", source="app", reason="deleted"}', values: _x20 9+0x60}
    alert_rule_test:
      - {alertname: TailspanLostBytes, eval_time: 19m}
      - alertname: TailspanLostBytes
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, pod: a, source: app, reason: deleted}
            exp_annotations:
              summary: Log lines were gone before tailspan read them.
              description: shop/a lost part of app (deleted), so its counters are short.
              runbook: docs/runbook.md#tailspanlostbytes
          - exp_labels: {severity: critical, namespace: shop, pod: new, source: app, reason: deleted}
            exp_annotations:
              summary: Log lines were gone before tailspan read them.
              description: shop/new lost part of app (deleted), so its counters are short.
              runbook: docs/runbook.md#tailspanlostbytes
      - {alertname: TailspanLostBytes, eval_time: 36m}
      - {alertname: TailspanLostBytes, eval_time: 62m}

  - name: incomplete runs alert when they go on, even if they are rare
    interval: 1m
    input_series:
      - {series: 'tailspan_query_runs_total{namespace="shop", pod="a", query="q", outcome="incomplete"}', values: 0+4x20}
      - {series: 'tailspan_query_runs_total{namespace="shop", pod="rare", query="q", outcome="incomplete"}', values: 0 1+0x19}
      - {series: 'tailspan_query_runs_total{namespace="shop", pod="once", query="q", outcome="incomplete"}', values: 0 1+0x19}
      - {series: 'tailspan_query_runs_total{namespace="shop", pod="once", query="q", outcome="ok"}', values: 0+4x20}
    alert_rule_test:
      - {alertname: TailspanQueryIncomplete, eval_time: 10m}
      - {alertname: TailspanQueryFailing, eval_time: 12m}
      - alertname: TailspanQueryIncomplete
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, query: q}
            exp_annotations:
              summary: A query's gauges are withheld, because its window lacks events.
              description: Query q is incomplete in 2 pod(s) of shop.
              runbook: docs/runbook.md#tailspanqueryincomplete

  - name: failed runs alert likewise, and at once where they skipped events
    interval: 1m
    input_series:
      - {series: 'tailspan_query_runs_total{namespace="shop", pod="a", query="q", outcome="error"}', values: 0+4x20}
      - {series: 'tailspan_query_runs_total{namespace="shop", pod="rare", query="q", outcome="error"}', values: 0 1+0x19}
      - {series: 'tailspan_query_runs_total{namespace="shop", pod="a", query="once", outcome="error"}', values: 0 1+0x19}
      - {series: 'tailspan_query_runs_total{namespace="shop", pod="a", query="once", outcome="ok"}', values: 0+4x20}
      - {series: 'tailspan_query_skipped_events_total{namespace="shop", pod="a", query="once"}', values: 0 50+0x19}
    alert_rule_test:
      - alertname: TailspanQueryFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, query: q}
            exp_annotations:
              summary: A query keeps failing.
              description: Query q fails in 2 pod(s) of shop.
              runbook: docs/runbook.md#tailspanqueryfailing
      - alertname: TailspanEventsSkipped
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, query: once}
            exp_annotations:
              summary: A query has skipped events.
              description: The metrics of query once are short in 1 pod(s) of shop.
              runbook: docs/runbook.md#tailspaneventsskipped
      - {alertname: TailspanEventsSkipped, eval_time: 17m}

  - name: failed saves and dropped spans alert when they go on
    interval: 1m
    input_series:
      - {series: 'tailspan_state_save_errors_total{namespace="shop", pod="a"}', values: 0+4x20}
      - {series: 'tailspan_state_save_errors_total{namespace="shop", pod="once"}', values: 0 1+0x19}
      - {series: 'tailspan_dropped_spans_total{namespace="shop", pod="a", reason="queue_full"}', values: 0+40x20}
      - {series: 'tailspan_dropped_spans_total{namespace="shop", pod="b", reason="queue_full"}', values: 0+40x20}
      - {series: 'tailspan_dropped_spans_total{namespace="shop", pod="once", reason="rejected"}', values: 0 8+0x19}
    alert_rule_test:
      - {alertname: TailspanStateNotSaved, eval_time: 10m}
      - {alertname: TailspanSpansDropped, eval_time: 10m}
      - alertname: TailspanStateNotSaved
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, pod: a}
            exp_annotations:
              summary: tailspan cannot save its state.
              description: A restart of tailspan in shop/a would count lines again.
              runbook: docs/runbook.md#tailspanstatenotsaved
      - alertname: TailspanSpansDropped
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, reason: queue_full}
            exp_annotations:
              summary: Traces are not reaching the collector.
              description: Pods of shop drop spans (queue_full). Metrics are not affected.
              runbook: docs/runbook.md#tailspanspansdropped

  - name: a source alerts only while no pod has a file for it
    interval: 1m
    input_series:
      - {series: 'tailspan_source_files{namespace="shop", pod="a", source="typo"}', values: 0+0x16 1}
      - {series: 'tailspan_source_files{namespace="shop", pod="a", source="app"}', values: 0+0x17}
      - {series: 'tailspan_source_files{namespace="shop", pod="b", source="app"}', values: 1+0x17}
    alert_rule_test:
      - alertname: TailspanNoFiles
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, source: typo}
            exp_annotations:
              summary: A source reads no file, so its counters stand still.
              description: No pod of shop has a file for source typo.
              runbook: docs/runbook.md#tailspannofiles
      - {alertname: TailspanNoFiles, eval_time: 17m}

  - name: label sets past the cap alert until they are gone
    interval: 1m
    input_series:
      - {series: 'tailspan_query_dropped_series{namespace="shop", pod="a", query="wide"}', values: 9+0x16 0}
      - {series: 'tailspan_query_dropped_series{namespace="shop", pod="a", query="narrow"}', values: 0+0x17}
    alert_rule_test:
      - alertname: TailspanSeriesCapped
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, query: wide}
            exp_annotations:
              summary: A metric has more label sets than its max_series.
              description: Some label sets of query wide have no series in 1 pod(s) of shop.
              runbook: docs/runbook.md#tailspanseriescapped
      - {alertname: TailspanSeriesCapped, eval_time: 17m}

  - name: a lasting problem alerts until it is over, unless its kind has an alert of its own
    interval: 1m
    input_series:
      - {series: 'tailspan_problems{namespace="shop", pod="a", kind="unknown_field", query="errors"}', values: 1+0x11 stale}
      - {series: 'tailspan_problems{namespace="shop", pod="b", kind="unknown_field", query="errors"}', values: 2+0x11 stale}
      - {series: 'tailspan_problems{namespace="shop", pod="a", kind="series_capped", query="wide"}', values: 1+0x12}
    alert_rule_test:
      - {alertname: TailspanProblem, eval_time: 9m}
      - alertname: TailspanProblem
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, kind: unknown_field, query: errors}
            exp_annotations:
              summary: tailspan has a problem that may leave its metrics short.
              description: 2 pod(s) of shop report unknown_field. Their /api/v1/problems says what to do.
              runbook: docs/runbook.md#tailspanproblem
      - {alertname: TailspanProblem, eval_time: 12m}

  - name: a bad configuration is one alert for its namespace, until it is fixed
    interval: 1m
    input_series:
      - {series: 'tailspan_config_valid{namespace="shop", pod="a"}', values: 0+0x7 1}
      - {series: 'tailspan_config_valid{namespace="shop", pod="b"}', values: 0+0x7 1}
      - {series: 'tailspan_config_valid{namespace="mail", pod="a"}', values: 1+0x8}
    alert_rule_test:
      - alertname: TailspanConfigInvalid
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop}
            exp_annotations:
              summary: tailspan's configuration is invalid.
              description: 2 pod(s) of shop run an older configuration, or none.
              runbook: docs/runbook.md#tailspanconfiginvalid
      - {alertname: TailspanConfigInvalid, eval_time: 8m}

  - name: a jump in cost alerts, but not a cheap query's, nor more pods
    interval: 1m
    input_series:
      - {series: 'tailspan_step_seconds_total{namespace="shop", pod="a", query="jumps", step_id="1"}', values: 0+1x120 126+6x40}
      - {series: 'tailspan_step_seconds_total{namespace="shop", pod="a", query="cheap", step_id="1"}', values: 0+0.01x120 1.3+0.1x40}
      - {series: 'tailspan_step_seconds_total{namespace="shop", pod="a", query="scales", step_id="1"}', values: 0+6x160}
      - {series: 'tailspan_step_seconds_total{namespace="shop", pod="b", query="scales", step_id="1"}', values: _x120 0+6x40}
      - {series: 'tailspan_step_seconds_total{namespace="shop", pod="c", query="scales", step_id="1"}', values: _x120 0+6x40}
      - {series: 'tailspan_step_seconds_total{namespace="shop", pod="d", query="scales", step_id="1"}', values: _x120 0+6x40}
    alert_rule_test:
      - {alertname: TailspanQueryCostJumped, eval_time: 130m}
      - alertname: TailspanQueryCostJumped
        eval_time: 150m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, query: jumps}
            exp_annotations:
              summary: A query costs over three times its average of the day before.
              description: Query jumps takes 10% of a core in the average pod of shop.
              runbook: docs/runbook.md#tailspanquerycostjumped
