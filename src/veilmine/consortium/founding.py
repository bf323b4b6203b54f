"""Making a consortium file, and amending one."""

import secrets
from collections.abc import Sequence
from typing import Any

import msgspec

from veilmine.consortium import stored
from veilmine.consortium.identity import Member, load_member
from veilmine.consortium.roster import Agreed, Cohort, Consortium
from veilmine.consortium.stored import StrPath
from veilmine.errors import InputError, did_you_mean
from veilmine.options import build
from veilmine.options.policy import Policy

_SERVERS = ("hub", "coordinator", "box")


def draft(
    old: Consortium | None = None,
    *,
    site: Sequence[StrPath] | None = None,
    analyst: Sequence[StrPath] | None = None,
    remove: Sequence[str] | None = None,
    rekey: Sequence[StrPath] | None = None,
    agreed: StrPath | None = None,
    map: StrPath | None = None,
    cohort: Sequence[str] | None = None,
    forbid: Sequence[str] | None = None,
    **settings: Any,
) -> Consortium:
    """A new consortium, or `old` with changes. Keywords are the command line's; None is absent."""
    fields: dict[str, Any] = msgspec.structs.asdict(old) if old else {"format": stored.FORMAT}
    if fields.get("agreed_hash"):
        raise InputError("This is the hub's copy. Amend the members' consortium file.")
    settings = {name: value for name, value in settings.items() if value is not None}
    limits = {name: settings.pop(name) for name in Policy.__struct_fields__ if name in settings}
    fields["policy"] = build(Policy, (msgspec.structs.asdict(old.policy) if old else {}) | limits)
    fields |= {
        name: load_member(value) if name in _SERVERS else value for name, value in settings.items()
    }
    for group in ("sites", "analysts"):
        fields[group] = list(fields.get(group, ()))
    for name in remove or ():
        _replace(fields, name, None)
    for member in (load_member(path) for path in rekey or ()):
        _replace(fields, member.name, member)
    fields["sites"] += [load_member(path) for path in site or ()]
    fields["analysts"] += [load_member(path) for path in analyst or ()]
    fields["agreed"] = _agreed(old.agreed if old else None, agreed, map, cohort or (), forbid)
    try:
        return msgspec.convert(msgspec.to_builtins(fields), Consortium)
    except msgspec.ValidationError as error:
        raise InputError(f"That would not be a consortium: {error}.") from None


def _replace(fields: dict[str, Any], name: str, new: Member | None) -> None:
    for group in (fields["sites"], fields["analysts"]):
        for place, member in enumerate(group):
            if member.name == name:
                group[place : place + 1] = [new] if new else []
                return
    for role in _SERVERS:
        if fields.get(role) and fields[role].name == name:
            fields[role] = new
            return
    names = [member.name for member in fields["sites"] + fields["analysts"]]
    raise InputError(f"No member is named {name!r}.{did_you_mean(name, names)}")


def _agreed(
    old: Agreed | None,
    file: StrPath | None,
    map_file: StrPath | None,
    cohorts: Sequence[str],
    forbid: Sequence[str] | None,
) -> Agreed | None:
    agreed = old or Agreed()
    if file is not None:  # what it does not mention stays, a forbidden column above all
        given = msgspec.structs.asdict(stored.load(file, Agreed, "a file of agreed labels"))
        agreed = msgspec.structs.replace(agreed, **{k: v for k, v in given.items() if v})
    changes: dict[str, Any] = {"cohorts": _cohorts(dict(agreed.cohorts), cohorts)}
    if map_file is not None:
        from veilmine.data.readers import load_map

        changes["map"] = dict(load_map(map_file))
    if forbid is not None:
        changes["forbid"] = column_names(forbid)
    agreed = msgspec.structs.replace(agreed, **changes)
    if msgspec.structs.replace(agreed, salt="") == Agreed():
        return None
    return msgspec.structs.replace(agreed, salt=agreed.salt or secrets.token_hex(16))


def column_names(lists: Sequence[str] | None) -> tuple[str, ...]:
    return tuple(filter(None, (name.strip() for name in ",".join(lists or ()).split(","))))


def _cohorts(cohorts: dict[str, Cohort], texts: Sequence[str]) -> dict[str, Cohort]:
    for text in texts:
        head, _, where = text.partition("=")
        name, _, data = head.strip().partition(":")
        if text.endswith("=") and head in cohorts:
            del cohorts[head]
            continue
        if not (name and where.strip()) or " " in head.strip():
            raise InputError(f"--cohort cannot be {text!r}. Write it like 'adults=age >= 18'.")
        cohorts[name] = Cohort(where.strip(), data or None)
    return cohorts
