"""Ingest cost, size and query time beside DuckDB and ClickHouse. Every answer is checked against DuckDB's.

A ratio is the best peer's figure over tailspan's: above 1, tailspan wins. Exits with 1 on a wrong answer.
"""

import argparse
import itertools
import json
import math
import random
import re
import statistics
import sys
import time
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import engines
import workload
from engines import Engine, Values
from queries import QUERIES, Query

Cell = tuple[str, float, float]


def parameter_sets(log: str, path: Path, seed: int, count: int) -> list[Values]:
    """Values for the queries' `$names`; ids are drawn from the log so that they are found."""
    rng = random.Random(seed)
    with path.open(encoding="utf-8") as lines:
        sample = list(itertools.islice(lines, 0, None, 499))
    numbers = [found[1] for line in sample if (found := re.search(r"(?:order |[a-z]/)(\d{8}) ", line))]
    return [
        {
            "service": rng.choice(workload.SERVICES),
            "region": rng.choice(workload.REGIONS),
            "noun": rng.choice(workload.NOUNS),
            "retry": rng.randrange(1, 6),
            "size": rng.randrange(200, 900),
            "status": rng.choice([500, 502, 503]),
            "id": rng.choice(numbers),
            "digits": rng.choice(numbers)[1:],
            "trace": json.loads(rng.choice(sample))["trace_id"] if log == "app" else "",
        }
        for _ in range(count)
    ]


def cell(value: Any) -> Cell:
    """Text, or the lowest and highest number allowed."""
    try:
        low, high = value if isinstance(value, list) else (value, value)
        return ("", float(low), float(high))
    except (TypeError, ValueError):
        return (repr(value), 0.0, 0.0)


def table(rows: Iterable[Iterable[Any]]) -> list[list[Cell]]:
    return sorted(([cell(value) for value in row] for row in rows), key=lambda row: ([c[0] for c in row], row))


def agrees(query: Query, events: list[dict[str, Any]], right: Any) -> bool:
    got, want = table([event.get(field) for field in query.fields] for event in events), table(right)
    return len(got) == len(want) and all(
        text == wanted
        and math.isclose(number, min(max(number, low), high), rel_tol=query.tolerance if abs(high) < 1e12 else 0)
        for got_row, want_row in zip(got, want)
        for (text, number, _), (wanted, low, high) in zip(got_row, want_row)
    )


def report(label: str, figures: list[float]) -> float:
    """Prints a row, whose last figure is tailspan's, and returns its ratio."""
    ratio = min(figures[:-1]) / figures[-1]
    print(f"| {label} | " + " | ".join(f"{figure:.2f}" for figure in figures) + f" | {ratio:.1f} |", flush=True)
    return ratio


def measure(log: str, queries: list[Query], args: argparse.Namespace, wrong: set[str]) -> list[float]:
    path = workload.ensure(log, args.events, args.seed)
    oracle, ours = engines.DuckDb(), engines.Tailspan()
    field: list[Engine] = [oracle, engines.DuckDbUncompressed(), engines.ClickHouse(), ours]
    with ExitStack() as stack:
        costs = [engine.load(log, path, args.events, stack) for engine in field]
        names = " | ".join(engine.name for engine in field)
        print(f"\n| {log}, {path.stat().st_size / engines.MIB:.0f} MiB | {names} | ratio |\n|-|-:|-:|-:|-:|-:|")
        report("ingest, CPU s", [cost.cpu_seconds for cost in costs])
        report("size, MiB", [cost.mib for cost in costs])
        ratios, values = [], parameter_sets(log, path, args.seed, args.repetitions + 1)
        for query in queries:
            times: dict[str, list[float]] = {engine.name: [] for engine in field}
            for chosen, engine in itertools.product(values, field):
                before = time.perf_counter()
                answer = engine.ask(query, chosen)
                times[engine.name].append((time.perf_counter() - before) * 1000)
                if engine is ours and not agrees(query, answer, oracle.right_answer(query, chosen)):
                    wrong.add(query.name)
            # The first run warms each engine up.
            ratios.append(report(f"{query.name}, ms", [statistics.median(each[1:]) for each in times.values()]))
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repetitions", type=int, default=7)
    parser.add_argument("--only", default="", help="run the queries whose name holds this text")
    args = parser.parse_args()
    chosen = [query for query in QUERIES if args.only in query.name]
    if not chosen:
        parser.error(f"no query's name holds {args.only!r}")
    wrong: set[str] = set()
    ratios = []
    for log, queries in itertools.groupby(chosen, lambda query: query.log):
        ratios += measure(log, list(queries), args, wrong)
    print(
        f"\ngeometric mean {statistics.geometric_mean(ratios):.1f}, worst {min(ratios):.1f}; wrong: {wrong or 'none'}"
    )
    sys.exit(1 if wrong else 0)


if __name__ == "__main__":
    main()
