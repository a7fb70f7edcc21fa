"""1,000 real agents among 5,000 Nodes: what they ask of the API server, at rest and when all fail at once."""
import contextlib
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable

import yaml

from harness import Agent, FakeHost, Json, Node, taintd, taintd_binary, wait_for
from harness.cluster import NAMESPACE, NODES, taints_of
from harness.fleet import Tally, has_had_agent

from .bench import Bench, RequestCounter, Row, cpu_seconds

NODE_COUNT, AGENT_COUNT, SLOTS = 5000, 1000, 500
# Each agent takes an inotify instance, and a user gets 128 by default.
AGENTS_PER_USER, FIRST_UID = 100, 61000
ACCOUNT = "fleet"
HARD, SOFT = "taintd.io/memory-pressure:NoSchedule", "taintd.io/memory-pressure:PreferNoSchedule"
# With all the built-in sources, this many agents would have more threads than a small machine has PIDs.
CONFIG: Json = {"defaultRules": False, "budget": {"pressure": "10%"}, "rules": [
    {"name": "memory-low", "when": "memory.available < 3%", "clearFor": "0s", "taint": HARD}]}
# The agents share a few cores with the API server, and a thousand handshakes in one moment would time out.
# So they start in batches, and sample about once a minute, each at its own time as on separate machines.
BATCH, LONGEST_INTERVAL_MS = 50, 60_000
# Longer than a watch lasts, so that the renewals are counted.
IDLE_S, WAITING_S, PATIENCE_S = 420, 120, 900


class Meter:
    """Each phase covers the requests that the API server has logged since the one before."""

    def __init__(self, bench: Bench):
        self.cluster = bench.cluster
        self.requests = RequestCounter(bench.cluster, f"system:serviceaccount:{NAMESPACE}:{ACCOUNT}")

    def _run(self, phase: Callable[[], object]) -> tuple[float, float, int, int]:
        server = self.cluster.pid("apiserver")
        started, cpu_before = time.monotonic(), cpu_seconds(server)
        phase()
        seconds, cpu = time.monotonic() - started, cpu_seconds(server) - cpu_before
        return seconds, cpu, *self.requests.take()

    def burst(self, name: str, phase: Callable[[], object]) -> list[Row]:
        seconds, cpu, reads, writes = self._run(phase)
        return [Row(f"Fleet {name}: time", "s", [seconds]),
                Row(f"Fleet {name}: reads", "per agent", [reads / AGENT_COUNT]),
                Row(f"Fleet {name}: writes", "per agent", [writes / AGENT_COUNT]),
                Row(f"Fleet {name}: API server's CPU", "s", [cpu])]

    def steady(self, name: str, duration_s: float) -> list[Row]:
        seconds, cpu, reads, writes = self._run(lambda: time.sleep(duration_s))
        return [Row(f"Fleet {name}: API server's CPU", "millicores", [cpu * 1000 / seconds]),
                Row(f"Fleet {name}: reads", "per second", [reads / seconds]),
                Row(f"Fleet {name}: writes", "per second", [writes / seconds]).at_most(0)]


def _share_with_other_users(bench: Bench, host: FakeHost) -> tuple[Path, Path]:
    """The binary and a kubeconfig. A service account is subject to flow control, as a real agent's is."""
    cluster = bench.cluster
    cluster.kubectl("create", "serviceaccount", ACCOUNT, "--namespace", NAMESPACE)
    cluster.kubectl("create", "clusterrolebinding", ACCOUNT, "--clusterrole=cluster-admin",
                    f"--serviceaccount={NAMESPACE}:{ACCOUNT}")
    kubeconfig = yaml.safe_load(cluster.kubeconfig(token=cluster.token(ACCOUNT, lifetime_s=7200)).read_text())
    kubeconfig["clusters"][0]["cluster"]["certificate-authority"] = shutil.copy(cluster.ca, bench.folder)
    (bench.folder / "kubeconfig").write_text(yaml.safe_dump(kubeconfig))
    for folder in (bench.folder, host.root):
        folder.chmod(0o755)
    return Path(shutil.copy(taintd_binary(), bench.folder)), bench.folder / "kubeconfig"


def measure(bench: Bench) -> list[Row]:
    names = [f"node-{number}" for number in range(NODE_COUNT)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: Node(bench.cluster.api, name).register(), names))
    wait_for(lambda: not any(map(taints_of, bench.cluster.api.items(NODES))), "ready Nodes", PATIENCE_S, 5)
    with contextlib.ExitStack() as stack:
        host = stack.enter_context(FakeHost())
        binary, kubeconfig = _share_with_other_users(bench, host)
        tally = Tally(stack.enter_context(bench.cluster.api.watch(NODES)).events, HARD, SOFT)
        meter = Meter(bench)
        agents = stack.enter_context(contextlib.ExitStack())

        def start_agent(number: int) -> None:
            uid = FIRST_UID + number // AGENTS_PER_USER
            as_user = ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]
            config = {**CONFIG, "interval": f"{LONGEST_INTERVAL_MS - number}ms"}
            agent = Agent(bench.folder / names[number], names[number], kubeconfig, host, config, listen=False,
                          binary=binary, enter=as_user)
            agents.callback(agent.start().kill)

        def start() -> None:
            for first in range(0, AGENT_COUNT, BATCH):
                for number in range(first, first + BATCH):
                    start_agent(number)
                wait_for(lambda: sum(map(has_had_agent, tally.update().latest.values())) == first + BATCH,
                         "the agents", PATIENCE_S, 0.5)
            time.sleep(30)

        def change(percent: float, hard: int, soft: int) -> None:
            host.set_memory_available(percent)
            tally.wait_for_split(hard, soft, PATIENCE_S, 1)

        def clean_up() -> None:
            result = taintd("cleanup", "--all", "--kubeconfig", kubeconfig, "--namespace", NAMESPACE,
                            timeout=PATIENCE_S)
            assert result.returncode == 0, result.stderr

        time.sleep(15)
        rows = meter.steady("with no agents", 60)[:1]
        rows += meter.burst("start", start)[1:]
        rows += meter.steady("idle", IDLE_S)
        rows += meter.burst("storm", lambda: change(2, SLOTS, AGENT_COUNT - SLOTS))
        rows += meter.burst("in the minute after it", lambda: time.sleep(60))[1:]
        rows += meter.steady(f"while {AGENT_COUNT - SLOTS} wait", WAITING_S)
        rows += meter.burst("recovery", lambda: change(60, 0, 0))
        agents.close()
        rows += meter.burst("cleanup", clean_up)
    return [*rows, Row("Fleet: most hard-tainted at once", "nodes", [tally.most_hard]).at_most(SLOTS)]
