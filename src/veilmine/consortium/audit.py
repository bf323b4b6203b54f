"""A member's log: one signed JSON entry a line, each holding the hash of the line before.

A copy of the last entry is kept beside the log, so that cutting lines off its end shows too.
"""

import hashlib
import os
from datetime import UTC, datetime
from typing import Any

import msgspec

from veilmine.consortium import stored
from veilmine.consortium.identity import Identity, verify
from veilmine.consortium.state import State
from veilmine.errors import InputError, PeerError
from veilmine.files import write_atomic

_PURPOSE = "log entry"


class Entry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format: int
    number: int
    time: str
    event: str
    details: dict[str, Any]
    previous: str
    key: bytes
    signature: bytes = b""

    def line(self) -> bytes:
        return msgspec.json.encode(self) + b"\n"

    def signed_part(self) -> bytes:
        return msgspec.structs.replace(self, signature=b"").line()

    def hash(self) -> str:
        return hashlib.sha256(self.line()).hexdigest()


class _Head(msgspec.Struct, forbid_unknown_fields=True):
    format: int
    offset: int
    entry: Entry


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class AuditLog:
    def __init__(self, state: State, identity: Identity) -> None:
        self.path = state.folder / "audit.jsonl"
        self._head_path = state.folder / "audit-head.json"
        self._lock = state.lock
        self._identity = identity

    def append(self, event: str, **details: Any) -> None:
        """Adds an entry, which is on disk when this returns. `details` must suit JSON."""
        with self._lock:
            head = self._settled_head()
            entry = Entry(
                stored.FORMAT,
                head.entry.number + 1 if head else 1,
                now(),
                event,
                details,
                head.entry.hash() if head else "",
                self._identity.member.signing,
            )
            signature = self._identity.sign(_PURPOSE, entry.signed_part())
            entry = msgspec.structs.replace(entry, signature=signature)
            offset = head.offset + len(head.entry.line()) if head else 0
            # The head goes first, so that a line which a crash cuts short can be finished from it.
            write_atomic(
                self._head_path,
                msgspec.json.encode(_Head(stored.FORMAT, offset, entry)),
                private=True,
            )
            self._settled_head()

    def entries(self) -> list[Entry]:
        """Every entry, once the chain and the signatures are seen to hold.

        Each entry is checked against the key that it names, since a member may be re-keyed. The
        last signature covers the whole chain, so that is the key to compare.
        """
        with self._lock:
            head = self._settled_head()
            lines = self.path.read_bytes().splitlines(keepends=True) if head else []
        entries: list[Entry] = []
        for number, line in enumerate(lines, 1):
            try:
                entry = msgspec.json.decode(line, type=Entry)
                verify(entry.key, _PURPOSE, entry.signed_part(), entry.signature, "")
            except (msgspec.MsgspecError, ValueError, PeerError):
                raise self._broken(f"line {number} is not what was signed") from None
            if entry.previous != (entries[-1].hash() if entries else "") or entry.line() != line:
                raise self._broken(f"line {number} does not follow from the line before it")
            entries.append(entry)
        if head and entries[-1] != head.entry:
            raise self._broken(f"it does not end with entry {head.entry.number}")
        return entries

    def _settled_head(self) -> _Head | None:
        """The last entry, after writing whatever part of its line the log still lacks."""
        if not self._head_path.exists():
            if self.path.exists():
                raise self._broken(f"{self._head_path.name} is missing")
            return None
        head = stored.load(self._head_path, _Head, "the head of an audit log")
        line = head.entry.line()
        with self.path.open("a+b") as file:
            written = file.tell() - head.offset
            if written < 0:
                raise self._broken("lines were removed or shortened")
            file.seek(head.offset)
            if written < len(line) and line.startswith(file.read()):
                file.write(line[written:])
                file.flush()
                os.fsync(file.fileno())
        return head

    def _broken(self, how: str) -> InputError:
        return InputError(
            f"The audit log {self.path} is broken: {how}. Restore it and {self._head_path.name} "
            "from a backup, or move both away to start a new log."
        )
