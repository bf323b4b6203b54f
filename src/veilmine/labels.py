"""How labels meet. Sites cannot see each other's spelling, so `Milk` and `milk ` are one label."""

from typing import AnyStr
from unicodedata import normalize

_SPREADSHEET_ERRORS = "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"
MISSING = frozenset({"", "?", "na", "n/a", "nan", "null", *_SPREADSHEET_ERRORS})
"""Folded table cells that hold no value. In baskets these are ordinary items."""
LOOKALIKES = {chr(0xFEE0 + code): chr(code) for code in range(0x21, 0x7F)}
"""Full-width letters and digits, and no-break spaces. NFKC would also make 10² meet 102."""
LOOKALIKES |= dict.fromkeys("\u00a0\u2007\u202f\u3000", " ")
_PLAINLY = str.maketrans(LOOKALIKES)


def tidy(text: str) -> str:
    """The spelling that is shown."""
    return normalize("NFC", text.strip())


def fold(text: str) -> str:
    """The key by which labels and column names are matched and sorted."""
    if text.isascii():
        return text.strip().lower()
    return normalize("NFC", tidy(text).translate(_PLAINLY).casefold())


def commonest(spellings: list[AnyStr]) -> AnyStr:
    """The spelling of most sites; among equals, the earliest site's."""
    return max(spellings, key=spellings.count)
