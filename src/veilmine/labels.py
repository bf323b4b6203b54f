"""How labels meet. Sites cannot see each other's spelling, so `Milk` and `milk ` are one label."""

from typing import AnyStr
from unicodedata import normalize

MISSING = frozenset({"", "?", "na", "n/a", "nan", "null"})
"""Folded table cells that hold no value. In baskets these are ordinary items."""


def tidy(text: str) -> str:
    """The spelling that is shown."""
    return normalize("NFC", text.strip())


def fold(text: str) -> str:
    """The key by which labels and column names are matched and sorted."""
    return normalize("NFC", tidy(text).casefold())


def commonest(spellings: list[AnyStr]) -> AnyStr:
    """The spelling of most sites; among equals, the earliest site's."""
    return max(spellings, key=spellings.count)
