"""What the parts share: a place to run agents, and ways to time and weigh them."""
import contextlib
import math
import statistics
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterator, Optional

import yaml

from harness import REPO, Agent, Cluster, Json, Node, Watch, wait_for
from harness.cluster import taints_of, unique_name


@dataclass
class Row:
    """`ours` and `theirs` are samples in `unit`. A row with no target is for information."""
    measure: str
    unit: str
    ours: list[float]
    baseline: str = ""
    theirs: list[float] = field(default_factory=list)
    target: str = ""
    met: Optional[bool] = None

    @property
    def ratio(self) -> float:
        return statistics.median(self.ours) / statistics.median(self.theirs)

    def at_most(self, most: float) -> "Row":
        self.target = ", ".join(filter(None, [self.target, f"at most {most:g} {self.unit}"]))
        self.met = self.met is not False and statistics.median(self.ours) <= most
        return self

    def at_least(self, least: float) -> "Row":
        self.target, self.met = f"at least {least:,.0f}", statistics.median(self.ours) >= least
        return self

    def within(self, times: float) -> "Row":
        self.target = f"within {times:g}x" if times >= 1 else f"1/{1 / times:g} or less"
        self.met = self.ratio <= times
        return self


def percentile_95(samples: list[float]) -> float:
    return sorted(samples)[math.ceil(0.95 * len(samples)) - 1]


def quick_config(*rules: Json, **settings: Any) -> Json:
    """The built-in rules and the budget as shipped, except that pressure clears without its wait."""
    builtin = yaml.safe_load((REPO / "agent/config/builtin/pressure.yaml").read_text())["rules"]
    return {"rules": [*({**rule, "clearFor": "0s"} for rule in builtin), *rules], **settings}


@dataclass
class Bench:
    cluster: Cluster
    folder: Path

    @contextlib.contextmanager
    def agent(self, node: Node, config: Json, **options: Any) -> Iterator[Agent]:
        agent = Agent(self.folder / unique_name("agent"), node.name, self.cluster.kubeconfig(node.name),
                      config=config, **options)
        try:
            yield agent.start().wait_until_ready()
        finally:
            agent.stop()


class RequestCounter:
    """One user's requests in the API server's audit log."""

    def __init__(self, cluster: Cluster, user: str):
        self.cluster, self.user, self.seen = cluster, user, 0

    def take(self) -> tuple[int, int]:
        """The reads and the writes since the last call."""
        requests = self.cluster.requests(self.user)[self.seen:]
        self.seen += len(requests)
        reads = sum(request["verb"] in ("get", "list", "watch") for request in requests)
        return reads, len(requests) - reads


def seen_at(watch: Watch, first: int, taint: str, present: bool = True) -> float:
    """When the watch first showed the taint to be there, or gone, from event number `first` on."""
    return float(wait_for(lambda: next((event["at"] for event in watch.events[first:]
                                        if (taint in taints_of(event["object"])) == present), 0),
                          f"{taint} to {'come' if present else 'go'}", interval_s=0.1))


def cpu_seconds(pid: int) -> float:
    """Of all its threads, to the nanosecond."""
    return time.clock_gettime(~pid << 3 | 2)


def millicores(pids: list[int], windows: int, window_s: float) -> list[list[float]]:
    """For each process, its share of a core in each window."""
    samples: list[list[float]] = [[] for _ in pids]
    for _ in range(windows):
        started, before = time.monotonic(), [cpu_seconds(pid) for pid in pids]
        time.sleep(window_s)
        for shares, pid, used in zip(samples, pids, before):
            shares.append((cpu_seconds(pid) - used) * 1000 / (time.monotonic() - started))
    return samples


def memory_mib(pid: int, name: str) -> float:
    """VmRSS, or RssAnon: the private memory, which no file backs and no other process shares."""
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{name}:")[1].split()[0]) / 1024
