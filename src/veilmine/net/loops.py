"""Running event loops and threads together, with nothing that needs POSIX."""

import asyncio
import logging
import signal
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from contextlib import suppress
from threading import Thread
from typing import Any, TypeVar

T = TypeVar("T")


def _start(work: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future


async def on_thread(work: Callable[[], T]) -> T:
    """Unlike `asyncio.to_thread`, abandoned work never holds up other work or the exit."""
    return await asyncio.wrap_future(_start(work))


async def first(*coroutines: Coroutine[Any, Any, T]) -> T:
    """The outcome of whichever ends first. The others are cancelled."""
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task in done).result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _unhandled(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """asyncio would log a traceback, which may quote data."""
    error = context.get("exception")
    # websockets lets an EOFError escape when a proxy hangs up; `dial` reports that itself.
    if not isinstance(error, EOFError | OSError):
        logging.getLogger("veilmine").error("Internal error: %s.", type(error).__name__)


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine to its end, even in a notebook, whose own loop is busy.

    Ctrl-C cancels it, lets it clean up, and is then raised.
    """
    started: Future[asyncio.Task[T]] = Future()

    async def main() -> T:
        asyncio.get_running_loop().set_exception_handler(_unhandled)
        task = asyncio.create_task(coroutine)
        started.set_result(task)
        return await task

    outcome = _start(lambda: asyncio.run(main()))
    try:
        while not outcome.done():
            wait([outcome], 0.2)  # Windows cannot interrupt an endless wait
    except KeyboardInterrupt:
        task = started.result()
        with suppress(RuntimeError):  # it has just ended
            task.get_loop().call_soon_threadsafe(task.cancel)
        wait([outcome])
        raise
    return outcome.result()


def run_service(coroutine: Coroutine[Any, Any, None]) -> None:
    """A server's main function: logs to standard error, and stops cleanly on SIGTERM or Ctrl-C."""
    handler = logging.StreamHandler()
    handler.formatter = logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%dT%H:%M:%SZ")
    handler.formatter.converter = time.gmtime
    log = logging.getLogger("veilmine")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        run(coroutine)
    log.info("Stopped.")
