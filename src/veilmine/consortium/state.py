"""The folder NAME.state, beside a member's key, which holds its log, budget and results."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from veilmine.consortium.stored import StrPath
from veilmine.errors import InputError


class State:
    def __init__(self, key: StrPath) -> None:
        self.folder = Path(key).with_suffix(".state")
        try:
            self.folder.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot make {self.folder}: {error.strerror}. Keep the key in a writable folder."
            ) from None
        self.lock = FileLock(self.folder / "lock")
        """Held for every change, since the operator's commands run beside the site."""

    @contextmanager
    def serve_alone(self, who: str) -> Iterator[None]:
        """Two copies of a service would each undo what the other wrote."""
        try:
            held = FileLock(self.folder / "serving", timeout=0).acquire()
        except Timeout:
            raise InputError(f"{who} is running already. Stop that one first.") from None
        with held:
            yield
