"""Times every function's example, as docs/functions.md gives it, on a small log and a large one. The slowest come first.

The figure is the work of the function's own steps, summed over workers, for each event that entered them. Where the
function is inside another step, it is that of the whole query.
"""

import re
import sys
from pathlib import Path
from typing import Any

import workload

from daemon import Daemon, holding

SIZES = (1_000, 1_000_000)
REFERENCE = Path(__file__).resolve().parent.parent / "docs" / "functions.md"


def cost(daemon: Daemon, name: str, example: str) -> tuple[float, float]:
    """Milliseconds for the whole query, and nanoseconds for each event."""
    profile: Any = daemon.query(example if name == "explain:asTable" else f"{example} | count()")["profile"]
    steps = [step for segment in profile["segments"] for step in segment["steps"]]
    own = [step for step in steps if step["kind"] == name] or steps
    work, events = sum(step["time_ns"] for step in own), max(step["events_in"] for step in own)
    return profile["time_ns"] / 1e6, work / max(events, 1)


def main() -> None:
    examples = dict(re.findall(r"^## (\S+)\n\n.*\n\n```\n(.*)\n```", REFERENCE.read_text(), re.MULTILINE))
    examples = {name: example for name, example in examples.items() if re.search("|".join(sys.argv[1:]), name)}
    costs: dict[str, list[tuple[float, float]]] = {name: [] for name in examples}
    for events in SIZES:
        with holding(workload.ensure("sample", events), events) as daemon:
            for name, example in examples.items():
                costs[name].append(min(cost(daemon, name, example) for _ in range(5 if events < 10_000 else 1)))
    print("| Function | " + " | ".join(f"{events:,}: ms | ns an event" for events in SIZES) + " |\n|-|-:|-:|-:|-:|")
    for name, figures in sorted(costs.items(), key=lambda item: -item[1][-1][0]):
        print(f"| `{name}` | " + " | ".join(f"{ms:.2f} | {ns:.0f}" for ms, ns in figures) + " |")


if __name__ == "__main__":
    main()
