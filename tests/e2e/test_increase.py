"""Over a pod's life, `increase()` equals the lines that were written."""

import json
import subprocess

import pytest
from cluster import eventually, idle_app
from telemetry import prometheus, value

OWN_PROMETHEUS = "127.0.0.1:9092"
METRICS = [
    {"name": "life_requests_total", "type": "counter", "labels": {"status": "status"}},
    {"name": "life_seconds", "type": "histogram", "value": "seconds", "labels": {"status": "status"}},
]
CONFIG = {
    "sources": [{"name": "app", "paths": ["/var/log/app/*.log"]}],
    "queries": [{"name": "requests", "query": "status = *", "every": "1s", "metrics": METRICS}],
}


@pytest.fixture
def pod(new_namespace):
    """It has Kubernetes' default grace period, and an app that ends on SIGTERM."""
    namespace = new_namespace("increase")
    app = idle_app("app", terminationGracePeriodSeconds=30)
    app["spec"]["template"]["spec"]["containers"][0]["command"] = ["sh", "-c", "trap exit TERM; sleep 3600 & wait"]
    manifests = namespace.kustomize(CONFIG, workloads=[app])
    # The shared Prometheus has the same address as this test's own, and the two would count as one scraper.
    namespace.apply(manifests.replace('tailspan/scrape: "true"', 'tailspan/scrape: "false"'))
    return namespace.ready_pod()


@pytest.fixture
def slow_prometheus(pod, tmp_path):
    """It scrapes at the shipped interval, of which only one fits in the wait after SIGTERM."""
    target = {"targets": [f"{pod.status['podIP']}:9464"], "labels": {"namespace": "increase"}}
    job = {"job_name": "tailspan", "scrape_interval": "15s", "static_configs": [target]}
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    with subprocess.Popen(["prometheus", f"--web.listen-address={OWN_PROMETHEUS}"], cwd=tmp_path) as process:
        yield f"http://{OWN_PROMETHEUS}"
        process.terminate()


def increase(series, server):
    """As of the series' last sample, so that nothing is extrapolated."""
    found = prometheus("query", server, query=f"{series}[1h]")["result"]
    if not found:
        return None
    last_time, _ = found[0]["values"][-1]
    rises = prometheus("query", server, query=f"increase({series}[1h])", time=last_time)["result"]
    return round(float(rises[0]["value"][1])) if rises else None


def test_increase_has_series_born_mid_life_and_the_lines_before_sigterm(pod, slow_prometheus):
    eventually(lambda: value('up{namespace="increase"}', slow_prometheus), 1)
    pod.write_log("status=500 seconds=1\n" * 291)
    eventually(lambda: value('life_requests_total{status="500"}', slow_prometheus), 291)

    pod.write_log("status=500 seconds=1\n" * 9 + "status=503 seconds=1\n" * 7)
    pod.namespace.kubectl("delete", "deployment", "app", "--wait=false")
    for name in ("life_requests_total", "life_seconds_count"):
        for status, lines in [("500", 300), ("503", 7)]:
            series = f'{name}{{namespace="increase", status="{status}"}}'
            eventually(lambda series=series: increase(series, slow_prometheus), lines)
