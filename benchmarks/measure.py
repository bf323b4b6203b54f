"""Times work in a fresh process, so that peak memory is its own and a slow peer can be stopped."""

import gc
import multiprocessing
import re
import signal
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

PEER_SECONDS = 30
OUR_SECONDS = 300
_RUNS = 5
_REPEAT_SECONDS = 2.0


@dataclass
class Measured:
    seconds: float = float("nan")
    memory: int | None = None
    """The process's peak by the end of the first run, with its interpreter and its input."""
    answer: Any = None
    """What must be equal for all who did the same work."""
    rounds: int | None = None
    sent: int | None = None
    """Bytes from the busiest site."""
    capped: bool = False
    """It was stopped after `seconds`."""
    error: str | None = None
    accuracy: float | None = None


def peak_memory(pid: int | str = "self") -> int:
    """Linux's high-water mark. `getrusage` would count the parent's memory before `exec` too."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024


def repeats() -> Iterator[int]:
    """A few turns for short work, and one for long."""
    deadline = time.perf_counter() + _REPEAT_SECONDS
    return takewhile(lambda turn: not turn or time.perf_counter() < deadline, range(_RUNS))


def best(work: Callable[[], Any], cap: int = OUR_SECONDS) -> tuple[Measured, Any]:
    """The best time, and the last result. A run that passes `cap` seconds ends the process."""
    runs = []
    for _ in repeats():
        result = None
        gc.collect()
        signal.alarm(cap)  # unhandled, so it stops C code too
        start = time.perf_counter()
        result = work()
        runs.append((time.perf_counter() - start, peak_memory()))
        signal.alarm(0)
    return Measured(min(runs)[0], memory=runs[0][1]), result


def ours(case: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """What `case` returns in a fresh process; or, if it fails, a `Measured` that says how."""
    measured = _isolated(case, arguments, options)
    return Measured(error=f"over {OUR_SECONDS} s") if measured is None else measured


def peer(case: Callable[..., Measured], *arguments: Any, **options: Any) -> Measured:
    """The same, for a case that calls `best` with `PEER_SECONDS`."""
    return _isolated(case, arguments, options) or Measured(PEER_SECONDS, capped=True)


def _isolated(*call: Any) -> Any:
    context = multiprocessing.get_context("spawn")
    here, there = context.Pipe(duplex=False)
    process = context.Process(target=_child, args=(there, *call))
    process.start()
    there.close()
    try:
        return here.recv()
    except EOFError:
        process.join()
        if process.exitcode == -signal.SIGALRM:
            return None
        return Measured(error=f"exit status {process.exitcode}")
    finally:
        process.join()


def _child(pipe: Connection, case: Callable[..., Any], arguments: Any, options: Any) -> None:
    try:
        pipe.send(case(*arguments, **options))
    except Exception as error:
        pipe.send(Measured(error=f"{type(error).__name__}: {error}"))
        raise
