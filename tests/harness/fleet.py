"""Many agents, each on a fixture host of its own, and a watch on all their Nodes."""
import contextlib
from pathlib import Path
from typing import Iterable, Optional

from .agent import Agent
from .api import Json
from .cluster import NODES, Cluster, Node, taints_of, unique_name
from .host import FakeHost
from .wait import wait_for


def has_had_agent(node: Json) -> bool:
    """An agent writes its conditions after its first full check."""
    return any(condition["reason"].startswith("Taintd") for condition in node["status"]["conditions"])


class Tally:
    """Which Nodes have the hard and the soft form of a taint, as a watch has shown them."""

    def __init__(self, events: list[Json], hard: str, soft: str):
        self.events, self.hard, self.soft = events, hard, soft
        self.seen = self.most_hard = 0
        self.latest: dict[str, Json] = {}
        self.hard_nodes: set[str] = set()

    def update(self) -> "Tally":
        for event in self.events[self.seen:]:
            self.seen += 1
            node = event["object"]
            name = node["metadata"]["name"]
            self.latest[name] = node
            self.hard_nodes.discard(name)
            if event["type"] == "DELETED":
                del self.latest[name]
            elif self.hard in taints_of(node):
                self.hard_nodes.add(name)
            self.most_hard = max(self.most_hard, len(self.hard_nodes))
        return self

    def having(self, taint: str) -> set[str]:
        return {name for name, node in self.update().latest.items() if taint in taints_of(node)}

    def wait_for_split(self, hard: int, soft: int, timeout_s: float = 180, interval_s: float = 0.2) -> None:
        wait_for(lambda: (len(self.having(self.hard)), len(self.having(self.soft))) == (hard, soft),
                 f"{hard} hard and {soft} soft taints", timeout_s, interval_s)


class Fleet(contextlib.ExitStack):
    """`hard` and `soft` are the two forms of the taint that low memory brings. All agents are `user`."""

    def __init__(self, cluster: Cluster, folder: Path, hard: str, soft: str):
        super().__init__()
        self.cluster, self.folder, self.hard, self.soft = cluster, folder, hard, soft
        self.user = unique_name("fleet")
        self.kubeconfig = cluster.kubeconfig(self.user)
        self.nodes: dict[str, Node] = {}
        self.hosts: dict[str, FakeHost] = {}
        self.agents: dict[str, Agent] = {}
        self.watch = self.enter_context(cluster.api.watch(NODES))
        self.tally = Tally(self.watch.events, hard, soft)

    def grow(self, count: int, config: Json, labels: Optional[dict[str, str]] = None,
             listen: bool = True) -> list[str]:
        """With no config, the new Nodes have no agent. One that listens runs every source."""
        names = [unique_name("node") for _ in range(count)]
        for name in names:
            self.nodes[name] = Node(self.cluster.api, name)
            self.nodes[name].register(labels)
        for name in names if config else ():
            self.hosts[name] = self.enter_context(FakeHost())
            self.agents[name] = Agent(self.folder / name, name, self.kubeconfig, self.hosts[name], config,
                                      listen=listen)
            self.callback(self.agents[name].start().kill)
        for name in names if config else ():
            if listen:
                self.agents[name].wait_until_ready()
            else:
                wait_for(lambda: has_had_agent(self.nodes[name].get()), f"the agent of {name}")
        return names

    def set_sick(self, names: Iterable[str], sick: bool = True) -> None:
        for name in names:
            self.hosts[name].set_memory_available(2 if sick else 60)

    def having(self, taint: str) -> set[str]:
        return self.tally.having(taint)

    def wait_for_split(self, hard: int, soft: int) -> None:
        self.tally.wait_for_split(hard, soft)

    def most_ever_hard(self) -> int:
        return self.tally.update().most_hard
