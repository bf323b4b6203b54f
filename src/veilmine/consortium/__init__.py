"""A real consortium: its members and their agreement, the hub, the sites and the analyst."""

from typing import TYPE_CHECKING

from veilmine.consortium.stored import StrPath

if TYPE_CHECKING:
    from veilmine.consortium.analyst import Connection


def connect(consortium: StrPath, key: StrPath) -> "Connection":
    """A way to ask the sites, with an analyst's key or a site's."""
    from veilmine.consortium.analyst import Connection  # `keygen` has no need of NumPy

    return Connection(consortium, key)
