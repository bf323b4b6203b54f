"""Lines up the sites' labels or ids without showing them to anybody.

Sites send keyed tags, among dummies, and the helper gives each distinct tag a random slot. Counts
by slot then add up across sites. Only for the slots that are to be reported do the holders send a
spelling, encrypted deterministically, so that the helper can pick the commonest and not read it.
"""

import secrets
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence

import msgspec
import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from veilmine.arrays import Array
from veilmine.crypto.stream import KEY_BYTES, Stream, Streams
from veilmine.crypto.tags import TAG_BYTES, tags
from veilmine.errors import PeerError, RefusedError
from veilmine.labels import commonest
from veilmine.net.channel import LEAD, Channel
from veilmine.net.messages import Message, from_array, to_array
from veilmine.net.session import Session

TEXT_LIMIT = 10_000_000
"""Distinct labels or ids at one site."""
_PADDING = 256
"""A spelling is padded to a multiple of this many bytes."""

Entry = tuple[int, str, str]
"""A label's column, its key and its spelling."""


class Tags(Message, frozen=True):
    tags: memoryview


class Slots(Message, frozen=True):
    slots: memoryview
    size: int


class Spellings(Message, frozen=True):
    by_slot: dict[int, bytes]


class Directory(ABC):
    """Gives every site's labels the same numbers."""

    @abstractmethod
    def align(self, texts: Sequence[str], columns: Array | int = 0) -> tuple[Array, int]:
        """The slot of each of this site's distinct texts, and the number of slots."""

    @abstractmethod
    def spell(self, wanted: Array, held: dict[int, Entry]) -> list[Entry]:
        """The commonest entry of each wanted slot, given those of them that this site holds."""


class Alone(Directory):
    """One party has all the labels."""

    def align(self, texts: Sequence[str], columns: Array | int = 0) -> tuple[Array, int]:
        return np.arange(len(texts)), len(texts)

    def spell(self, wanted: Array, held: dict[int, Entry]) -> list[Entry]:
        return [held[slot] for slot in wanted.tolist()]


class Private(Directory):
    """A site's side."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._channel = session.channel
        self._common = Streams(session.common_key("alignment"))

    def _fresh_key(self, length: int) -> bytes:
        return self._common.fresh().array((length,), np.uint8).tobytes()

    def _dummies(self, real: int) -> list[Array]:
        """Up to a quarter as many again: some its own, some shared with each site or with all."""
        own = Stream(secrets.token_bytes(KEY_BYTES))
        streams = [own, self._common.fresh(), *self._session.pair_streams().values()]
        most = max(real // 4 // len(streams), 4)
        dummies = []
        for stream in streams:  # a random half of a shared pool, so that any group may share one
            count = secrets.randbelow(most + 1)
            dummies.append(
                stream.array((2 * count, 2), np.int64)[own.permutation(2 * count)[:count]]
            )
        return dummies

    def align(self, texts: Sequence[str], columns: Array | int = 0) -> tuple[Array, int]:
        if len(texts) > TEXT_LIMIT:
            raise RefusedError(
                f"A site has more than {TEXT_LIMIT:,} distinct labels or ids, which is the limit. "
                "Leave columns of free text out with --ignore."
            )
        real = tags(self._fresh_key(KEY_BYTES), texts, columns)
        mine = np.concatenate([real, *self._dummies(len(real))])
        order = np.argsort(mine[:, 0])
        self._channel.send(self._channel.helper, Tags(from_array(mine[order])))
        reply = self._channel.receive(self._channel.helper, Slots)
        slots = np.empty(len(mine), np.int64)
        slots[order] = to_array(reply.slots, np.uint32, (len(mine),), "The helper")
        if not slots.max(initial=0) < reply.size <= 2 * TEXT_LIMIT * self._channel.helper:
            raise PeerError("The helper gave out slots that do not exist.")
        return slots[: len(real)], reply.size

    def spell(self, wanted: Array, held: dict[int, Entry]) -> list[Entry]:
        cipher = AESSIV(self._fresh_key(2 * KEY_BYTES))
        sealed = {}
        for slot, entry in sorted(held.items()):  # any other order would tell of the file
            text = msgspec.json.encode(entry)
            sealed[slot] = cipher.encrypt(text + b" " * (-len(text) % _PADDING), [b"%d" % slot])
        self._channel.send(self._channel.helper, Spellings(sealed))
        chosen = self._channel.receive(self._channel.helper, Spellings).by_slot
        try:
            return [
                held[slot]
                if chosen[slot] == sealed.get(slot)
                else msgspec.json.decode(cipher.decrypt(chosen[slot], [b"%d" % slot]), type=Entry)
                for slot in wanted.tolist()
            ]
        except (KeyError, InvalidTag, msgspec.MsgspecError):
            raise PeerError("The helper returned a spelling that no site sent.") from None


def padded_size(count: int) -> int:
    """Rounds up to three significant bits, and to at least 64."""
    step = 1 << max(count.bit_length() - 3, 6)
    return max(-(-count // step), 1) * step


def give_slots(channel: Channel, lead: Tags) -> None:
    """The helper's side of `align`."""
    lists = []
    for site in range(channel.helper):
        data = (lead if site == LEAD else channel.receive(site, Tags)).tags
        lists.append(to_array(data, np.int64, (len(data) // TAG_BYTES, 2), channel.name(site)))
    everyone = np.concatenate(lists)
    order = np.lexsort(everyone.T[::-1])
    ranks = np.cumsum(np.diff(everyone[order], axis=0, prepend=everyone[order[:1]]).any(axis=1))
    size = padded_size(int(ranks.max(initial=0)) + 1)
    slots = np.empty(len(everyone), np.uint32)
    slots[order] = Stream(secrets.token_bytes(KEY_BYTES)).permutation(size)[ranks]
    for site, own in enumerate(np.split(slots, np.cumsum([len(each) for each in lists])[:-1])):
        channel.send(site, Slots(from_array(own), size))


def pick_spellings(channel: Channel, lead: Spellings) -> None:
    """The helper's side of `spell`."""
    votes = defaultdict(list)
    for site in range(channel.helper):
        sent = lead if site == LEAD else channel.receive(site, Spellings)
        for slot, ciphertext in sent.by_slot.items():
            votes[slot].append(ciphertext)
    # Sorted, since the order of arrival would show which site holds a label.
    chosen = Spellings({slot: commonest(votes[slot]) for slot in sorted(votes)})
    for site in range(channel.helper):
        channel.send(site, chosen)
