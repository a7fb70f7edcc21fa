"""API requests per agent, at rest and when 200 nodes fail at once under a 5% budget."""
import time

from harness.fleet import Fleet

from .bench import Bench, RequestCounter, Row, quick_config

NODES = 200
HARD = "taintd.io/memory-pressure:NoSchedule"


def _rows(requests: RequestCounter, phase: str, unit: str = "per agent",
          scale: float = 1 / NODES) -> list[Row]:
    return [Row(f"API {kind} {phase}", unit, [count * scale])
            for kind, count in zip(("reads", "writes"), requests.take())]


def measure(bench: Bench) -> list[Row]:
    with Fleet(bench.cluster, bench.folder, HARD, HARD.replace(":", ":Prefer")) as fleet:
        requests = RequestCounter(bench.cluster, fleet.user)
        config = quick_config(budget={"pressure": "5%"})
        names = fleet.grow(NODES, config)
        time.sleep(17)
        rows = _rows(requests, "at start")
        time.sleep(30)
        rows += _rows(requests, "idle for 30 s")
        rows[-1].at_most(0)
        fleet.set_sick(names)
        fleet.wait_for_split(10, NODES - 10)
        # Long enough for the early-warning taint that follows the severe one.
        time.sleep(10)
        rows += _rows(requests, "in the storm")
        time.sleep(30)
        rows += _rows(requests, "while 190 wait", "per second", 1 / 30)
        fleet.set_sick(names, False)
        fleet.wait_for_split(0, 0)
        time.sleep(5)
        rows += _rows(requests, "to recover")
        rows.append(Row("Most hard-tainted at once", "nodes", [fleet.most_ever_hard()]).at_most(10))
    return rows
