"""The errors that users see. Each names its cause and the mend, and has an exit status."""

from collections.abc import Iterable


class VeilmineError(Exception):
    """Base of every error that veilmine raises on purpose."""

    status = 1


class InputError(VeilmineError):
    """Bad usage or a bad file."""

    status = 2


class RefusedError(VeilmineError):
    """A site's policy or a stated limit forbids the job."""

    status = 3


class PartyError(VeilmineError):
    """Another party failed, or could not be reached."""

    status = 4


class PeerError(PartyError):
    """Another party sent something that the protocol does not allow."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest known name; or nothing."""
    from difflib import get_close_matches

    by_case = {candidate.casefold(): candidate for candidate in known}
    near = get_close_matches(name.casefold(), by_case, n=1)
    return f" Did you mean {by_case[near[0]]!r}?" if near else ""


def missing_extra(feature: str, extra: str) -> InputError:
    """The error for a feature whose optional packages are not installed."""
    return InputError(
        f"{feature} needs the {extra!r} extra. In veilmine's folder, run: pip install '.[{extra}]'"
    )
