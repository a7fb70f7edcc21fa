"""The agent at rest on this machine, beside loops that only read: the same files, or six of them."""
import os
import re
import signal
import time

from harness import REPO, Node, spawn, stop

from .bench import Bench, Row, millicores

# The least that any agent for pressure would read. A folder stands for its filesystem.
SIX_FILES = ["/proc/meminfo", "/proc/loadavg", "/proc/pressure/memory", "/proc/pressure/io",
             "/proc/pressure/cpu", "/proc/net/dev", "/", "/var/lib"]


def _files_read(bench: Bench, node: Node) -> list[str]:
    """What a resting agent reads, by strace. A short interval brings the slowest probes round."""
    trace = bench.folder / "idle.strace"
    with bench.agent(node, {"interval": "50ms"}) as agent:
        tracer = spawn(["strace", "-f", "-y", "-e", "trace=read,pread64,statfs", "-o", trace, "-p",
                        str(agent.pid)], bench.folder / "strace.log")
        time.sleep(5)
        stop(tracer, signal.SIGINT)
    text = trace.read_text(errors="replace").replace(f"/proc/{agent.pid}/", "/proc/self/")
    # Other processes' entries come and go, and leaving them out only makes the baseline harder.
    files = re.findall(r"read(?:64)?\(\d+<(/(?:proc/(?!\d)|sys/)[^>]*)>", text)
    return sorted({name for name in files + re.findall(r'statfs\("([^"]*)"', text) if os.path.exists(name)})


def measure(bench: Bench) -> list[Row]:
    node = bench.cluster.add_node()
    files = _files_read(bench, node)
    loops = [spawn([REPO / "build/tests/bench/read_loop", *paths], bench.folder / "loop.log")
             for paths in (files, SIX_FILES)]
    try:
        with bench.agent(node, {}) as agent:
            time.sleep(20)
            # The window is as long as the slowest probe's period.
            ours, same, six = millicores([agent.pid, *(loop.pid for loop in loops)], 1, 300)
    finally:
        for loop in loops:
            stop(loop)
    row = Row("Idle CPU", "millicores", ours, f"reading its {len(files)} files", same)
    return [row.within(2).at_most(0.45),
            Row("Idle CPU", "millicores", ours, "reading six files and two filesystems", six).within(3)]
