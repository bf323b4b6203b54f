"""Turns what users type, on the command line or in Python, into the options' types."""

import numbers
import os
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Annotated, Any, TypeVar

import msgspec

from veilmine.errors import InputError, did_you_mean

MAX_DENOMINATOR = 10**9

Names = Annotated[tuple[str, ...], "commas"]
"""Column names. One string may list several, with commas."""
Items = tuple[str, ...]
"""Labels, which may hold commas themselves."""
Filter = Annotated[str | None, "conjunction"]
"""A SQL expression. Several must all hold."""
Pairs = dict[str, str]
"""Typed as NAME=VALUE."""

Options = TypeVar("Options", bound=msgspec.Struct)


def about(description: str, metavar: str | None = None, **bounds: Any) -> msgspec.Meta:
    """An option's help text, placeholder and bounds."""
    return msgspec.Meta(description=description, title=metavar, **bounds)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def exact_fraction(value: object) -> Fraction:
    """`0.07`, `7%` and `7/100` as 7/100; a float as the nearest fraction that stays in 64 bits."""
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Rational):
        return Fraction(str(value)).limit_denominator(MAX_DENOMINATOR)
    text = str(value).strip()
    number = text.removesuffix("%")
    if len(number) > 40 or len(number.lower().partition("e")[2]) > 3:
        raise ValueError("it is too long")
    try:
        fraction = Fraction(number) / (100 if text.endswith("%") else 1)
    except (ValueError, ZeroDivisionError):
        raise ValueError("write it like 0.07 or 7%") from None
    if fraction.denominator > MAX_DENOMINATOR:
        raise ValueError("use at most nine decimal places")
    return fraction


def _typed(value: Any, hint: Any) -> Any:
    kind = hint.__origin__
    if kind == Pairs and not isinstance(value, Mapping):
        pairs = [value] if isinstance(value, str) else list(value)
        if not all("=" in pair for pair in pairs):
            raise ValueError("write it as NAME=VALUE")
        value = dict(pair.rsplit("=", 1) for pair in pairs)
    elif kind == Items:
        several = isinstance(value, Iterable) and not isinstance(value, str)
        value = [str(entry) for entry in (value if several else [value])]
        if "commas" in hint.__metadata__:
            value = [name.strip() for entry in value for name in entry.split(",")]
    elif "conjunction" in hint.__metadata__ and isinstance(value, list | tuple):
        # The line break ends any comment in a filter.
        value = value[0] if len(value) == 1 else " AND ".join(f"({sql}\n)" for sql in value) or None
    elif kind in (str, str | None):
        value = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
    elif isinstance(value, numbers.Integral) and not isinstance(value, bool):
        value = int(value)
    return msgspec.convert(value, hint, strict=False, dec_hook=lambda _, raw: exact_fraction(raw))


def build(options: type[Options], keywords: Mapping[str, Any]) -> Options:
    """Checks `keywords` and makes the options of them. `None` stands for the default."""
    hints = {field.name: field.type for field in msgspec.structs.fields(options)}
    values = {}
    for name, value in keywords.items():
        if name not in hints:
            raise InputError(f"There is no option {name!r}.{did_you_mean(name, hints)}")
        if value is None:
            continue
        try:
            values[name] = _typed(value, hints[name])
        except (ValueError, TypeError, msgspec.ValidationError) as error:
            description = hints[name].__metadata__[-1].description
            raise InputError(f"{flag(name)} cannot be {value!r}: {error}. {description}") from None
    return options(**values)
