"""Links between parties that are threads of one process."""

from collections.abc import Callable, Sequence
from queue import SimpleQueue
from threading import Thread
from typing import Any

from veilmine.errors import PartyError
from veilmine.net.channel import Link


class _Stopped(PartyError):
    """Another party failed first."""


class _MemoryLink:
    def __init__(self, queues: list[list[SimpleQueue[bytes | None]]], me: int) -> None:
        self._queues = queues
        self._me = me

    def send(self, to: int, frame: bytes) -> None:
        self._queues[to][self._me].put(frame)

    def receive(self, sender: int) -> bytes:
        frame = self._queues[self._me][sender].get()
        if frame is None:
            raise _Stopped
        return frame


def run_parties(parties: Sequence[Callable[[Link], Any]]) -> list[Any]:
    """Runs each party on its own thread and link. The first failure stops all, and is raised."""
    queues: list[list[SimpleQueue[bytes | None]]] = [
        [SimpleQueue() for _ in parties] for _ in parties
    ]
    results: list[Any] = [None] * len(parties)
    failures: list[BaseException] = []

    def stop(error: BaseException) -> None:
        failures.append(error)
        for inbox in queues:
            for queue in inbox:
                queue.put(None)

    def run(me: int) -> None:
        try:
            results[me] = parties[me](_MemoryLink(queues, me))
        except BaseException as error:
            stop(error)

    threads = [Thread(target=run, args=(me,), daemon=True) for me in range(len(parties))]
    for thread in threads:
        thread.start()
    try:
        for thread in threads:
            thread.join()
    except KeyboardInterrupt as interrupt:
        stop(interrupt)
    if failures:
        raise failures[0]
    return results
