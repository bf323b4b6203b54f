"""Makes command-line options of the fields of an options type."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import msgspec
import typer

from veilmine.options import flag
from veilmine.options.values import Items, Pairs

Command = TypeVar("Command", bound=Callable[..., Any])


def _parameter(field: msgspec.structs.FieldInfo) -> inspect.Parameter:
    kind, meta = field.type.__origin__, field.type.__metadata__[-1]
    # Values stay text, and None when absent, so that `options.build` is their only parser.
    repeats = kind in (Items, Pairs) or {"commas", "conjunction"} & set(field.type.__metadata__)
    typed = bool | None if kind is bool else list[str] | None if repeats else str | None
    metavar = None if kind is bool else meta.title or field.name.upper()
    option = typer.Option(flag(field.name), help=meta.description, metavar=metavar)
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[typed, option],
    )


def _owners(options: type, name: str) -> int:
    """How many classes have the field, so that a command's own options are listed first."""
    bases = [base for base in options.__mro__ if issubclass(base, msgspec.Struct)]
    return sum(name in base.__struct_fields__ for base in bases)


def with_options(
    *types: type[msgspec.Struct], only: tuple[str, ...] = (), without: tuple[str, ...] = ()
) -> Callable[[Command], Command]:
    """Gives a command an option for each field. Its `**keywords` then suit `options.build`."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        added = []
        for options in types:
            fields = msgspec.structs.fields(options)
            added += [
                _parameter(field)
                for field in sorted(fields, key=lambda field: _owners(options, field.name))
                if field.name not in without and (not only or field.name in only)
            ]
        positional = [p for p in own if p.kind is not p.KEYWORD_ONLY]
        parameters = positional + added + [p for p in own if p.kind is p.KEYWORD_ONLY]
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {p.name: p.annotation for p in parameters}
        return command

    return decorate
