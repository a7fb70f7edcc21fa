"""The agent at rest on this machine, beside loops that only read: the same files, or six of them."""
import os
import re
import signal
import time

from harness import REPO, Json, Node, run, spawn, stop

from .bench import Bench, Row, millicores

# The least that any agent for pressure would read. A folder stands for its filesystem.
SIX_FILES = ["/proc/meminfo", "/proc/loadavg", "/proc/pressure/memory", "/proc/pressure/io",
             "/proc/pressure/cpu", "/proc/net/dev", "/", "/var/lib"]
SIX_FILES_TITLE = "reading six files and two filesystems"
SLOWEST_PERIOD = 300  # of any probe, in intervals


def _files_read(bench: Bench, node: Node) -> list[str]:
    """What a resting agent reads, by strace. A short interval brings the slowest probes round."""
    trace = bench.folder / "idle.strace"
    with bench.agent(node, {"interval": "50ms"}) as agent:
        tracer = spawn(["strace", "-f", "-y", "-e", "trace=read,pread64,statfs", "-o", trace, "-p",
                        str(agent.pid)], bench.folder / "strace.log")
        time.sleep(SLOWEST_PERIOD * 0.05 + 1)
        stop(tracer, signal.SIGINT)
    text = trace.read_text(errors="replace").replace(f"/proc/{agent.pid}/", "/proc/self/")
    # Other processes' entries come and go, and leaving them out only makes the baseline harder.
    files = re.findall(r"read(?:64)?\(\d+<(/(?:proc/(?!\d)|sys/)[^>]*)>", text)
    return sorted({name for name in files + re.findall(r'statfs\("([^"]*)"', text) if os.path.exists(name)})


def _at_rest(bench: Bench, node: Node, config: Json, baselines: list[list[str]],
             seconds: int) -> list[list[float]]:
    """The agent's millicores, and then those of a loop for each list of paths."""
    loops = [spawn([REPO / "build/tests/bench/read_loop", *paths], bench.folder / "loop.log")
             for paths in baselines]
    try:
        with bench.agent(node, config) as agent:
            time.sleep(20)
            return millicores([agent.pid, *(loop.pid for loop in loops)], 1, seconds)
    finally:
        for loop in loops:
            stop(loop)


def _on_small_disk(bench: Bench, node: Node) -> Row:
    """A filesystem with little to spare is sampled twice as often."""
    (disk := bench.folder / "small").mkdir()
    run("mount", "-t", "tmpfs", "-o", "size=1G", "small", disk)
    config = {"filesystems": {"nodefs": str(disk), "imagefs": str(disk)}}
    ours, six = _at_rest(bench, node, config, [SIX_FILES], 60)
    return Row("Idle CPU with a disk of 1 GiB", "millicores", ours, SIX_FILES_TITLE, six)


def measure(bench: Bench) -> list[Row]:
    node = bench.cluster.add_node()
    files = _files_read(bench, node)
    ours, same, six = _at_rest(bench, node, {}, [files, SIX_FILES], SLOWEST_PERIOD)
    row = Row("Idle CPU", "millicores", ours, f"reading its {len(files)} files", same)
    return [row.within(2).at_most(0.45),
            Row("Idle CPU", "millicores", ours, SIX_FILES_TITLE, six).within(3),
            _on_small_disk(bench, node)]
