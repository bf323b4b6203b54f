"""The consortium file: who the members are, and what they have agreed."""

import hashlib
import secrets
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from veilmine.consortium import stored
from veilmine.consortium.identity import Identity, Member, load_identity
from veilmine.consortium.stored import StrPath
from veilmine.errors import InputError, did_you_mean
from veilmine.files import write_atomic
from veilmine.net.endpoints import Endpoint
from veilmine.net.wire import FRAME_LIMIT
from veilmine.options import Declared
from veilmine.options.policy import Policy

Role = Literal["hub", "site", "analyst", "coordinator", "box"]
SITE_LIMIT = 100


class Cohort(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The rows of a data set that pass a filter."""

    where: str
    data: str | None = None


class Agreed(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What names labels or columns, and so stays out of the hub's copy."""

    salt: str = ""
    """Keeps the hub from testing guesses against the hash."""
    forbid: tuple[str, ...] = ()
    items: tuple[str, ...] = ()
    labels: dict[str, tuple[str, ...]] = {}
    edges: dict[str, tuple[float, ...]] = {}
    cohorts: dict[str, Cohort] = {}
    map: dict[str, str] = {}

    @property
    def declared(self) -> Declared:
        return Declared(self.items, self.labels, self.edges)


class Consortium(
    Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, dict=True
):
    format: int
    url: str | None = None
    vault_url: str | None = None
    timeout: Annotated[float, Meta(ge=0.5, le=3600)] = 8.0
    """Seconds of silence after which a party counts as lost."""
    agreed_hash: str | None = None
    """Stands for `agreed` in the hub's copy."""
    policy: Policy
    hub: Member | None = None
    coordinator: Member | None = None
    box: Member | None = None
    sites: tuple[Member, ...] = ()
    analysts: tuple[Member, ...] = ()
    agreed: Agreed | None = None

    def __post_init__(self) -> None:
        if not 2 <= len(self.sites) <= SITE_LIMIT:
            raise InputError(f"A consortium has 2 to {SITE_LIMIT} sites. Give --site for each.")
        if (self.url is None) != (self.hub is None) or not (self.hub or self.coordinator):
            raise InputError("A consortium needs a hub and its address. Give --hub and --url.")
        if [self.vault_url, self.coordinator, self.box].count(None) not in (0, 3):
            raise InputError("A vault needs all of --vault-url, --coordinator and --box.")
        for url in filter(None, (self.url, self.vault_url)):
            address(url)
        members = [member for _, member in self.members]
        for name, times in Counter(member.name.casefold() for member in members).items():
            if times > 1:
                raise InputError(
                    f"Two members are named {name}. Each needs its own name and key, from "
                    "`veilmine keygen`; the hub's operator must not run a site."
                )
        owners: dict[bytes, str] = {}
        for member in members:
            for key in (member.signing, member.sealing):
                if (owner := owners.setdefault(key, member.name)) != member.name:
                    raise InputError(f"{owner} and {member.name} share a key. Make one a new key.")
        for name in self.policy.askers:
            self.asker(name)
        if self.agreed is not None and len(self.agreed.salt) < 32:
            raise InputError(f'Under [agreed], add the line: salt = "{secrets.token_hex(16)}"')
        if self.agreed is not None and self.agreed_hash is not None:
            raise InputError("This is the hub's copy. Put [agreed] in the members' file.")

    @property
    def members(self) -> list[tuple[Role, Member]]:
        roles: list[tuple[Role, Member | None]] = [("hub", self.hub)]
        roles += [("site", site) for site in self.sites]
        roles += [("analyst", analyst) for analyst in self.analysts]
        roles += [("coordinator", self.coordinator), ("box", self.box)]
        return [(role, member) for role, member in roles if member is not None]

    @property
    def site_names(self) -> list[str]:
        return [site.name for site in self.sites]

    def asker(self, name: str) -> Member:
        askers = {member.name: member for member in self.sites + self.analysts}
        if name not in askers:
            raise InputError(f"No site or analyst is named {name!r}.{did_you_mean(name, askers)}")
        return askers[name]

    def hub_copy(self) -> "Consortium":
        """The same consortium, with a hash in place of the labels, map and cohorts."""
        if self.agreed is None:
            return self
        return msgspec.structs.replace(self, agreed=None, agreed_hash=_hash(self.agreed))

    @cached_property
    def fingerprint(self) -> str:
        """160 bits, to be read aloud. The layout and comments of the file do not count."""
        digits = _hash(self.hub_copy())
        return "-".join(digits[start : start + 5] for start in range(0, 40, 5))

    def endpoint(self, role: Literal["hub", "coordinator"], limit: int = FRAME_LIMIT) -> Endpoint:
        url, server = (self.url, self.hub) if role == "hub" else (self.vault_url, self.coordinator)
        if url is None or server is None:
            raise InputError(f"This consortium has no {role}. Add one with `veilmine amend`.")
        key = server.verifying_key
        return Endpoint(f"The {role}", url, key, self.fingerprint, self.timeout, limit)

    def check_role(self, identity: Identity, *roles: Role) -> None:
        found = {member.name: (role, member) for role, member in self.members}
        name = identity.name
        if name not in found or found[name][1] != identity.member:
            raise InputError(
                f"This key of {name}'s is not in the consortium file. Use the key whose .pub file "
                "went into it, or have this one put there with `veilmine amend`."
            )
        if found[name][0] not in roles:
            raise InputError(
                f"{name} has the role of {found[name][0]}. "
                f"Use a key whose role is {' or '.join(roles)}."
            )
        if self.agreed_hash is not None and found[name][0] in ("site", "analyst"):
            raise InputError("This is the hub's copy of the consortium file. Use the members' one.")


def _hash(value: Struct) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()


def address(url: str) -> tuple[str, int]:
    """The host and port of a server's URL."""
    try:
        parts = urlsplit(url)
        if parts.scheme == "wss" and parts.hostname and not (parts.username or parts.fragment):
            return parts.hostname, parts.port or 443
    except ValueError:
        pass
    raise InputError(f"{url!r} is not a server's address. Write it as wss://HOST:PORT.")


def listen_address(url: str, listen: str | None) -> tuple[str | None, int]:
    """Where a server listens: on `listen`, or else on its URL's port.

    A URL on loopback stays on loopback; any other is served on every interface.
    """
    if listen is None:
        host, port = address(url)
        return host if host in ("localhost", "::1") or host.startswith("127.") else None, port
    host, _, digits = listen.rpartition(":")
    if not digits.isdecimal() or not 0 < int(digits) < 2**16:
        raise InputError(f"--listen cannot be {listen!r}. Write it as HOST:PORT.")
    return host.strip("[]") or None, int(digits)


def load_consortium(path: StrPath) -> Consortium:
    return stored.load(path, Consortium, "a consortium file from `veilmine init`")


def load_membership(consortium: StrPath, key: StrPath, *roles: Role) -> tuple[Consortium, Identity]:
    """Both of a member's files, once its key is seen to have one of `roles`."""
    loaded, identity = load_consortium(consortium), load_identity(key)
    loaded.check_role(identity, *roles)
    return loaded, identity


def save_consortium(consortium: Consortium, path: StrPath) -> Path:
    """Writes the file, and the hub's copy where that differs. Returns the one for the hub."""
    path = Path(path)
    comment = "A veilmine consortium. Every member has this file, and compares its fingerprint."
    write_atomic(path, stored.as_toml(consortium, comment))
    copy = path.with_suffix(".hub.toml")
    if consortium.agreed is None and not copy.exists():
        return path
    write_atomic(
        copy, stored.as_toml(consortium.hub_copy(), "The hub's copy of a consortium file.")
    )
    return copy
