"""The folder NAME.state, beside a member's key, which holds its log, budget and results."""

from pathlib import Path

from filelock import FileLock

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
