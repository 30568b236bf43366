#!/usr/bin/env python3
"""Runs the daemon for minutes under a steady flood, with rotation and ten queries, inside a real memory limit.

It passes if every counter and window ends exact, nothing was lost or killed, and memory stayed flat. Making the cgroup
takes root, or a delegated cgroup.

    cargo build --release && sudo tests/soak.py
"""

import argparse
import contextlib
import http.client
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

MIB = 1 << 20
TICKS_PER_SECOND = 20
ROTATE_AT_BYTES = 64 * MIB
ROTATED_FILES_KEPT = 8
DISTINCT_BATCHES = 16
SETTLE_SECONDS = 90
SAMPLE_SECONDS = 2
# From the second quarter of the run to the last, the heap's median may grow by this much. Panes account for some.
MAX_GROWTH_MIB = 4
SERVICES = ["api", "auth", "billing", "cart", "mail", "search"]
SAMPLE = re.compile(r"^(\w+)(\{.*\})? (\S+)$", re.MULTILINE)


def counter(name: str, text: str, **metric: object) -> dict[str, object]:
    return {"name": name, "query": text, "every": "5s", "metrics": [{"name": name, "type": "counter"} | metric]}


def gauge(name: str, text: str, window: str, **metric: object) -> dict[str, object]:
    return counter(name, text, type="gauge", **metric) | {"window": window}


BY_SERVICE = {"service": "service"}
QUERIES = [
    counter("lines_total", "count()"),
    counter("requests_total", "groupBy([service, status])", labels=BY_SERVICE | {"status": "status"}),
    counter("users_total", "groupBy(user)", labels={"user": "user"}, max_series=500),
    counter("timeouts_total", "/timed out after (?<waited>\\d+) ms/"),
    counter("request_seconds", "ms = *", type="histogram", value="ms", scale=0.001, buckets=[0.01, 0.1, 1]),
    gauge("day_errors", "status >= 500 | groupBy(service)", "24h", labels=BY_SERVICE),
    gauge("day_milliseconds", "sum(ms)", "24h", value="_sum"),
    gauge(
        "p99_ms", "groupBy(service, function=percentile(ms, percentiles=[99]))", "1m", value="_99", labels=BY_SERVICE
    ),
    gauge("slowest_ms", "sort(ms, limit=5) | min(ms)", "2m", value="_min"),
    gauge("joined", "status = 500 | join({status = 401}, field=user) | count()", "1m"),
]


def make_batch(rng: random.Random, lines: int) -> tuple[bytes, Counter[str]]:
    """Lines with NOW for their time, and what they add to each metric."""
    text = []
    adds: Counter[str] = Counter()
    for _ in range(lines):
        status, ms = rng.choices([200, 401, 404, 500], [90, 3, 5, 2])[0], int(rng.lognormvariate(3, 1.2))
        message = f"timed out after {ms} ms" if status == 500 else "request served"
        event = {"ts": "NOW", "service": rng.choice(SERVICES), "status": status, "ms": ms, "msg": message}
        ids = {"user": f"u{rng.randrange(5_000)}", "trace": f"{rng.getrandbits(128):032x}"}
        text.append(json.dumps(event | ids, separators=(",", ":")) + "\n")
        adds.update(["lines_total", "requests_total", "users_total", "request_seconds_count"])
        adds.update(timeouts_total=int(status == 500), day_errors=int(status == 500), day_milliseconds=ms)
    return "".join(text).encode(), adds


class RotatingLog:
    """Renames the live file when it is full, and deletes the oldest."""

    def __init__(self, path: Path) -> None:
        self.path, self.rotations = path, 0
        path.touch()

    def write(self, data: bytes) -> None:
        with self.path.open("ab") as out:
            out.write(data)
            is_full = out.tell() >= ROTATE_AT_BYTES
        if is_full:
            self.rotations += 1
            self.path.rename(f"{self.path}.{self.rotations}")
            Path(f"{self.path}.{self.rotations - ROTATED_FILES_KEPT}").unlink(missing_ok=True)


@contextlib.contextmanager
def memory_cgroup(limit: int) -> Iterator[Path]:
    """A new cgroup under this process's own, of version 1 or 2."""
    memberships = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    if "memory" in memberships:
        parent, limit_file = f"/sys/fs/cgroup/memory{memberships['memory']}", "memory.limit_in_bytes"
    else:
        parent, limit_file = f"/sys/fs/cgroup{memberships['']}", "memory.max"
    group = Path(parent) / f"tailspan-soak.{os.getpid()}"
    group.mkdir()
    try:
        (group / limit_file).write_text(str(limit))
        yield group
    finally:
        group.rmdir()


class Daemon:
    def __init__(self, process: subprocess.Popen[bytes], log: Path) -> None:
        self.process, self.log = process, log
        if not self.wait_for(lambda: "/metrics" in log.read_text(), 30):
            sys.exit("the daemon did not start")
        self.address = log.read_text().split("metrics on http://")[1].split("/")[0]

    def check_alive(self) -> None:
        if self.process.poll() is not None:
            sys.exit(
                f"the daemon ended with status {self.process.returncode} (-9 is the limit)\n{self.log.read_text()}"
            )

    def wait_for(self, condition: Callable[[], bool], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self.check_alive()
            if condition():
                return True
            time.sleep(0.5)
        return False

    def totals(self) -> dict[str, float]:
        """Each metric summed over its series; and runs by outcome, under the outcome's name."""
        with contextlib.closing(http.client.HTTPConnection(self.address, timeout=30)) as connection:
            connection.request("GET", "/metrics")
            text = connection.getresponse().read().decode()
        totals: dict[str, float] = {}
        for name, labels, value in SAMPLE.findall(text):
            key = re.findall(r'outcome="(\w+)"', labels)[0] if name == "tailspan_query_runs_total" else name
            totals[key] = totals.get(key, 0) + float(value)
        return totals

    def memory_mib(self, key: str) -> float:
        self.check_alive()
        return int(re.findall(rf"{key}:\s+(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[0]) / 1024


@contextlib.contextmanager
def running(binary: Path, folder: Path, group: Path) -> Iterator[Daemon]:
    """`memory` is left to its default, which comes from the cgroup."""
    config, log = folder / "tailspan.yaml", folder / "tailspan.stderr"
    listen = {"listen": "127.0.0.1:0"}
    sources = [{"name": "app", "paths": [str(folder / "app.log")]}]
    settings = {"state_dir": str(folder / "state"), "metrics": listen, "api": listen}
    config.write_text(json.dumps(settings | {"sources": sources, "queries": QUERIES}))
    enter_group = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', str(group)]
    with log.open("wb") as out:
        process = subprocess.Popen([*enter_group, str(binary), "run", "--config", str(config)], stderr=out, env={})
    try:
        yield Daemon(process, log)
    finally:
        process.kill()
        process.wait()


def flood(daemon: Daemon, log: RotatingLog, seconds: int, rate: int) -> tuple[Counter[str], list[float]]:
    """Returns the value that each metric should have, and samples of the heap's size in MiB once the store was full."""
    rng = random.Random(0)
    batches = [make_batch(rng, rate // TICKS_PER_SECOND) for _ in range(DISTINCT_BATCHES)]
    expected: Counter[str] = Counter()
    heap, start = [], time.monotonic()
    for tick in range(seconds * TICKS_PER_SECOND):
        time.sleep(max(0, start + tick / TICKS_PER_SECOND - time.monotonic()))
        text, adds = rng.choice(batches)
        log.write(text.replace(b'"NOW"', b"%d" % (time.time() * 1000)))
        expected.update(adds)
        if tick % (SAMPLE_SECONDS * TICKS_PER_SECOND) == 0:
            totals, size = daemon.totals(), daemon.memory_mib("RssAnon")
            if totals["tailspan_evicted_events_total"] > 0:
                heap.append(size)
            lag = totals["tailspan_source_lag_bytes"] / MIB
            if tick % (30 * TICKS_PER_SECOND) == 0:
                print(f"{tick // TICKS_PER_SECOND:4} s  heap {size:.1f} MiB  lag {lag:.1f} MiB", flush=True)
    print(
        f"wrote {expected['lines_total'] / (time.monotonic() - start):,.0f} lines a second, {log.rotations} rotations"
    )
    return expected, heap


def judge(daemon: Daemon, expected: Counter[str], heap: list[float]) -> list[str]:
    """Returns what is wrong."""
    none_of = ["error", "tailspan_lost_bytes_total", "tailspan_query_skipped_events_total"]
    wanted = dict(expected) | dict.fromkeys(none_of, 0)

    def misses() -> list[str]:
        totals = daemon.totals()
        return [f"{name} is {totals.get(name)}, not {n}" for name, n in wanted.items() if totals.get(name) != n]

    daemon.wait_for(lambda: not misses(), SETTLE_SECONDS)
    if not heap:
        return [*misses(), "the store never filled, so memory was not put to the test"]
    quarter, totals = max(len(heap) // 4, 1), daemon.totals()
    early, late = statistics.median(heap[quarter : 2 * quarter] or heap), statistics.median(heap[-quarter:])
    print(f"heap {early:.1f} MiB early and {late:.1f} MiB late; peak RSS {daemon.memory_mib('VmHWM'):.1f} MiB")
    print(
        f"{totals['process_cpu_seconds_total']:.0f} CPU s; {totals['ok']:.0f} runs ok, {totals['incomplete']:.0f} incomplete"
    )
    return misses() + ([f"the heap grew by {late - early:.1f} MiB"] if late - early > MAX_GROWTH_MIB else [])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, default=Path("target/release/tailspan"))
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--rate", type=int, default=100_000, help="lines a second")
    parser.add_argument("--limit", type=int, default=64, help="the cgroup's memory limit, in MiB")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="tailspan-soak-") as folder, memory_cgroup(args.limit * MIB) as group:
        log = RotatingLog(Path(folder) / "app.log")
        with running(args.binary.resolve(), Path(folder), group) as daemon:
            faults = judge(daemon, *flood(daemon, log, args.seconds, args.rate))
            if faults:
                sys.exit("\n".join([daemon.log.read_text(), *faults]))
    print("passed")


if __name__ == "__main__":
    main()
