"""Partitions on a site's own Dask cluster. Workers get rows and counting code, and never a key."""

import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from functools import partial
from operator import call
from threading import Lock
from typing import Any, TypeVar

from veilmine.data.parts import Parts
from veilmine.errors import PartyError, missing_extra

T = TypeVar("T")
U = TypeVar("U")

CONNECT_SECONDS = 10.0
WORKERLESS_SECONDS = 60.0
"""How long a cluster may have no worker before the job gives up."""

_clients: dict[str, Any] = {}
_connecting = Lock()


class Cluster(Parts[T]):
    """The scheduler knows how each partition was made, and remakes those of a lost worker."""

    def __init__(self, client: Any, futures: list[Any]) -> None:
        self._client = client
        self._futures = futures

    @classmethod
    def load(cls, address: str, loaders: Iterable[Callable[[], T]]) -> "Cluster[T]":
        """Partitions that the workers make by calling `loaders`."""
        client = _client(address)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return cls(client, [client.submit(call, _Opaque(f), pure=False) for f in loaders])

    @classmethod
    def of(cls, address: str, parts: Iterable[T]) -> "Cluster[T]":
        """Partitions from this process. The scheduler keeps them, as no worker could remake one."""
        return cls.load(address, [partial(_same, part) for part in parts])

    def map(self, function: Callable[[T], U]) -> Parts[U]:
        return Cluster(self._client, self._submit(function))

    def each(self, function: Callable[[T], U]) -> Iterator[U]:
        pending = deque(self._submit(function))
        while pending:
            yield self._result(pending.popleft())

    def _submit(self, function: Callable[[T], Any]) -> list[Any]:
        if self._client.status != "running":
            raise _lost()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.map(_Opaque(function), self._futures, pure=False)

    def _result(self, future: Any) -> Any:
        from distributed import KilledWorker

        staffed = time.monotonic()
        try:
            while time.monotonic() - staffed < WORKERLESS_SECONDS:
                try:
                    return future.result(timeout=1)
                except TimeoutError:
                    if future.status == "error":
                        raise
                    if self._client.nthreads():
                        staffed = time.monotonic()
        except KilledWorker:
            raise PartyError(
                "Several Dask workers died on the same partition. Give the workers more memory."
            ) from None
        except (CancelledError, OSError) as error:
            raise _lost() from error
        raise PartyError("The Dask cluster has no workers. Start some with: dask worker ADDRESS")


class _Opaque:
    """Keeps Dask from looking into a function's arguments, and from naming tasks after them."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self.__name__ = "veilmine"

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)


def _same(part: T) -> T:
    return part


def _lost() -> PartyError:
    return PartyError("The Dask scheduler was lost. Start it again, then run the job again.")


def _client(address: str) -> Any:
    """One connection to each cluster serves all of this process's jobs."""
    try:
        import distributed
    except ImportError:
        raise missing_extra("--dask", "dask") from None
    connect: Any = distributed.Client
    with _connecting:
        if address not in _clients or _clients[address].status != "running":
            try:
                _clients[address] = connect(address, timeout=CONNECT_SECONDS, set_as_default=False)
            except (OSError, ValueError, RuntimeError) as error:
                raise PartyError(
                    f"No Dask scheduler answers at {address}: {error}. "
                    "Check the address, which is like tcp://HOST:8786."
                ) from None
        return _clients[address]
