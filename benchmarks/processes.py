"""Times whole commands."""

import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks.measure import OUR_SECONDS, PEER_SECONDS, Measured, repeats

VEILMINE = Path(sys.executable).with_name("veilmine")
PEERS = Path(__file__).resolve().with_name("peers")


def together(*commands: list[Any], cap: int, folder: Path | None = None) -> tuple[Measured, str]:
    """Starts the commands at once. Gives the time and the output of the first in the list."""
    with ExitStack() as stack:
        start, processes = time.perf_counter(), []
        for command in commands:
            pipe = subprocess.DEVNULL if processes else subprocess.PIPE
            process = subprocess.Popen(command, cwd=folder, stdout=pipe, stderr=pipe, text=True)
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        try:
            output, errors = processes[0].communicate(timeout=cap)
        except subprocess.TimeoutExpired:
            return Measured(cap, capped=True), ""
        if processes[0].returncode:
            return Measured(error=(errors.strip() or "it gave no message").splitlines()[-1]), ""
        return Measured(time.perf_counter() - start), output


def command(*words: Any) -> tuple[Measured, str]:
    """A command's best time, and its output."""
    runs = []
    for _ in repeats():
        runs.append(together(list(words), cap=OUR_SECONDS))
        if runs[-1][0].error or runs[-1][0].capped:
            return Measured(error=runs[-1][0].error or f"over {OUR_SECONDS} s"), ""
    return min(runs, key=lambda run: run[0].seconds)


def mpyc(script: Path, *options: Any) -> tuple[Measured, str]:
    """One run of a script with `-M3`, on loopback only."""
    words = [sys.executable, PEERS / "mpyc_on_loopback.py", script.name, *map(str, options)]
    words += ["-M3", "--no-log", "--no-uvloop", f"--base-port={_three_free_ports()}"]
    parties = [[*words, f"-I{party}"] for party in range(3)]
    return together(*parties, cap=PEER_SECONDS, folder=script.parent)


def _three_free_ports() -> int:
    """The first of three in a row, so that the parties dial nobody but each other."""
    while True:
        with ExitStack() as stack:
            first = stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            try:
                for port in (first + 1, first + 2):
                    stack.enter_context(socket.create_server(("127.0.0.1", port)))
            except (OSError, OverflowError):
                continue
            return first
