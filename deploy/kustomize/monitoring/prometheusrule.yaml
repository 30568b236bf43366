# Made from deploy/prometheus/rules.yaml by: ./generate >prometheusrule.yaml
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: tailspan
spec:
  groups:
    - name: tailspan.fleet
      rules:
        - record: namespace_source:tailspan_ingested_events:rate5m
          expr: sum by (namespace, source) (rate(tailspan_ingested_events_total[5m]))
        - record: namespace_source:tailspan_ingested_bytes:rate5m
          expr: sum by (namespace, source) (rate(tailspan_ingested_bytes_total[5m]))
        - record: namespace_query_outcome:tailspan_query_runs:rate5m
          expr: sum by (namespace, query, outcome) (rate(tailspan_query_runs_total[5m]))
        - record: namespace_query_le:tailspan_query_duration_seconds_bucket:rate5m
          expr: sum by (namespace, query, le) (rate(tailspan_query_duration_seconds_bucket[5m]))
        - record: namespace_query:tailspan_query_duration_seconds:p99_rate5m
          expr: histogram_quantile(0.99, namespace_query_le:tailspan_query_duration_seconds_bucket:rate5m)
        - record: namespace_query_step:tailspan_step_seconds:rate5m
          expr: sum by (namespace, query, step_id, kind) (rate(tailspan_step_seconds_total[5m]))
        - record: namespace_query:tailspan_step_seconds_per_pod:rate5m
          expr: avg by (namespace, query) (sum without (step_id, kind) (rate(tailspan_step_seconds_total[5m])))
        - record: namespace_query:tailspan_prefilter_skipped_per_bytes:ratio_rate5m
          expr: |
            sum by (namespace, query) (rate(tailspan_prefilter_skipped_bytes_total[5m]))
            /
            (sum by (namespace, query) (
              rate(tailspan_prefilter_skipped_bytes_total[5m]) + rate(tailspan_prefilter_searched_bytes_total[5m])
            ) > 0)
    - name: tailspan.alerts
      rules:
        - alert: TailspanDown
          expr: |
            up == 0 and on (job, instance, pod) (up{container="tailspan"} or last_over_time(tailspan_build_info[1h]))
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: tailspan cannot be scraped.
            description: The metrics of {{ $labels.namespace }}/{{ $labels.pod }} are missing from every sum.
            runbook: docs/runbook.md#tailspandown
        - alert: TailspanLagging
          expr: |
            tailspan_source_lag_bytes > 60 * rate(tailspan_ingested_bytes_total[5m])
            and tailspan_source_lag_bytes > 65536
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: tailspan is over a minute behind its logs.
            description: >-
              {{ $labels.namespace }}/{{ $labels.pod }} has {{ $value | humanize1024 }}B of {{ $labels.source }} left
              to read, so its counters are late.
            runbook: docs/runbook.md#tailspanlagging
        - alert: TailspanNoFiles
          expr: max by (namespace, source) (tailspan_source_files) == 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: A source reads no file, so its counters stand still.
            description: No pod of {{ $labels.namespace }} has a file for source {{ $labels.source }}.
            runbook: docs/runbook.md#tailspannofiles
        - alert: TailspanLostBytes
          expr: |
            increase(tailspan_lost_bytes_total[15m]) > 0
            or (tailspan_lost_bytes_total > 0 unless last_over_time(tailspan_lost_bytes_total[1h] offset 15m))
          labels: {severity: critical}
          annotations:
            summary: Log lines were gone before tailspan read them.
            description: >-
              {{ $labels.namespace }}/{{ $labels.pod }} lost part of {{ $labels.source }} ({{ $labels.reason }}), so its
              counters are short.
            runbook: docs/runbook.md#tailspanlostbytes
        - alert: TailspanQueryIncomplete
          expr: |
            count by (namespace, query) (
              increase(tailspan_query_runs_total{outcome="incomplete"}[5m]) > 0
              or (
                increase(tailspan_query_runs_total{outcome="incomplete"}[1h]) > 0
                unless ignoring (outcome) increase(tailspan_query_runs_total{outcome="ok"}[1h]) > 0
              )
            )
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: A query's gauges are withheld, because its window lacks events.
            description: Query {{ $labels.query }} is incomplete in {{ $value }} pod(s) of {{ $labels.namespace }}.
            runbook: docs/runbook.md#tailspanqueryincomplete
        - alert: TailspanQueryFailing
          expr: |
            count by (namespace, query) (
              increase(tailspan_query_runs_total{outcome="error"}[5m]) > 0
              or (
                increase(tailspan_query_runs_total{outcome="error"}[1h]) > 0
                unless ignoring (outcome) increase(tailspan_query_runs_total{outcome="ok"}[1h]) > 0
              )
            )
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: A query keeps failing.
            description: Query {{ $labels.query }} fails in {{ $value }} pod(s) of {{ $labels.namespace }}.
            runbook: docs/runbook.md#tailspanqueryfailing
        - alert: TailspanEventsSkipped
          expr: count by (namespace, query) (increase(tailspan_query_skipped_events_total[15m]) > 0)
          labels: {severity: critical}
          annotations:
            summary: A query has skipped events.
            description: >-
              The metrics of query {{ $labels.query }} are short in {{ $value }} pod(s) of {{ $labels.namespace }}.
            runbook: docs/runbook.md#tailspaneventsskipped
        - alert: TailspanSeriesCapped
          expr: count by (namespace, query) (tailspan_query_dropped_series > 0)
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: A metric has more label sets than its max_series.
            description: >-
              Some label sets of query {{ $labels.query }} have no series in {{ $value }} pod(s) of
              {{ $labels.namespace }}.
            runbook: docs/runbook.md#tailspanseriescapped
        - alert: TailspanProblem
          expr: |
            count by (namespace, kind, query, source) (
              tailspan_problems{
                kind!~"incomplete|query_failing|events_skipped|series_capped",
                kind!~"lost_lines|config_refused|state_not_saved|spans_not_delivered"
              }
            )
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: tailspan has a problem that may leave its metrics short.
            description: >-
              {{ $value }} pod(s) of {{ $labels.namespace }} report {{ $labels.kind }}. Their /api/v1/problems says what
              to do.
            runbook: docs/runbook.md#tailspanproblem
        - alert: TailspanStateNotSaved
          expr: increase(tailspan_state_save_errors_total[5m]) > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: tailspan cannot save its state.
            description: A restart of tailspan in {{ $labels.namespace }}/{{ $labels.pod }} would count lines again.
            runbook: docs/runbook.md#tailspanstatenotsaved
        - alert: TailspanSpansDropped
          expr: sum by (namespace, reason) (rate(tailspan_dropped_spans_total[5m])) > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Traces are not reaching the collector.
            description: Pods of {{ $labels.namespace }} drop spans ({{ $labels.reason }}). Metrics are not affected.
            runbook: docs/runbook.md#tailspanspansdropped
        - alert: TailspanConfigInvalid
          expr: count by (namespace) (tailspan_config_valid == 0)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: tailspan's configuration is invalid.
            description: "{{ $value }} pod(s) of {{ $labels.namespace }} run an older configuration, or none."
            runbook: docs/runbook.md#tailspanconfiginvalid
        - alert: TailspanQueryCostJumped
          expr: |
            namespace_query:tailspan_step_seconds_per_pod:rate5m
              > 3 * avg_over_time(namespace_query:tailspan_step_seconds_per_pod:rate5m[1d] offset 1h)
            and namespace_query:tailspan_step_seconds_per_pod:rate5m > 0.01
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: A query costs over three times its average of the day before.
            description: >-
              Query {{ $labels.query }} takes {{ $value | humanizePercentage }} of a core in the average pod of
              {{ $labels.namespace }}.
            runbook: docs/runbook.md#tailspanquerycostjumped
