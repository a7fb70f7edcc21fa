"""Runs the parts one after another, and exits with 1 if a target is missed."""
import argparse
import sys
import tempfile
from pathlib import Path
from typing import Iterator

from harness import Cluster

from . import (disk, events, fleet, history, idle, memory, nvml, pod_memory, pod_starts, pod_traps, replay,
               report, scale, storm)
from .bench import Bench, Row

# `idle` is first, since a kubelet leaves its folder on the sandbox's small /var/lib, which then is nodefs.
# `scale` is last, since it leaves thousands of mounts.
PARTS = {"idle": idle.measure, "memory": memory.measure, "events": events.measure, "disk": disk.measure,
         "history": history.measure, "pod-starts": pod_starts.measure, "pod-traps": pod_traps.measure,
         "pod-memory": pod_memory.measure, "nvml": nvml.measure, "storm": storm.measure,
         "fleet": fleet.measure, "scale": scale.measure}
# These need no control plane.
OFFLINE_PARTS = {"replay": replay.measure}


def measure(names: list[str], folder: Path) -> Iterator[list[Row]]:
    yield from (part(folder) for name, part in OFFLINE_PARTS.items() if name in names)
    parts = [part for name, part in PARTS.items() if name in names]
    if not parts:
        return
    with Cluster(folder) as cluster:
        for part in parts:
            yield part(Bench(cluster, Path(tempfile.mkdtemp(dir="/run"))))
            cluster.reset()


def main() -> int:
    names = [*OFFLINE_PARTS, *PARTS]
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("--chart", type=Path, help="write the latencies to this SVG file")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(names)}; default all")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(names):
        parser.error(f"no part is named {', '.join(unknown)}")
    rows: list[Row] = []
    # etcd's writes must reach a real disk, as they would in a cluster; the rest goes with the sandbox.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        print(report.table_line(report.HEADER), report.table_line(["---"] * len(report.HEADER)), sep="\n")
        for found in measure(options.parts or names, Path(folder)):
            print(*map(report.row_line, found), sep="\n", flush=True)
            rows += found
    if options.chart:
        options.chart.write_text(report.chart(rows))
    return int(any(row.met is False for row in rows))


if __name__ == "__main__":
    sys.exit(main())
