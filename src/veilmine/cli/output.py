"""Where results go: standard output, and the files of `-o`. All else goes to standard error."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from veilmine.errors import InputError

if TYPE_CHECKING:
    from veilmine.results import Result

FORMATS = ("text", "json", "csv")

Format = Annotated[
    str, typer.Option("--format", metavar="FORMAT", help="Standard output: text, json or csv.")
]
Outputs = Annotated[
    list[Path] | None,
    typer.Option(
        "-o",
        "--output",
        metavar="FILE",
        help="Also write .json, .csv, .parquet, .html, .svg, .dot or .pmml. May be repeated.",
    ),
]


def check(format: str, outputs: Sequence[Path] | None, inputs: Sequence[str | Path] = ()) -> None:
    """Refuses what `emit` could not write, or must not write over, before any work is spent."""
    if format not in FORMATS:
        raise InputError(
            f"--format cannot be {format!r}. Use text, json or csv; for the others, -o FILE."
        )
    for path in map(Path, outputs or ()):
        from veilmine.results.exports import exporter

        exporter(path)
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder. Name a file.")
        if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
            raise InputError(f"Cannot write {path}: make the folder {path.parent}, and writable.")
        if path.exists() and any(Path(one).exists() and path.samefile(one) for one in inputs):
            raise InputError(f"-o {path} would write over an input. Choose another name.")


def write(data: bytes | str) -> None:
    """Data goes out as it is; text in the terminal's encoding, as far as that reaches."""
    if isinstance(data, str):
        data = (data + "\n").encode(sys.stdout.encoding, "backslashreplace")
    sys.stdout.flush()
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def emit(
    result: "Result", format: str, outputs: Sequence[Path] | None, quiet: bool = False
) -> None:
    from veilmine.results import text
    from veilmine.results.exports import exporter

    # Files come first, since a reader such as `head` may end the command; but one that cannot
    # be written must not cost the user the others, or the result.
    failure, lines = None, text.remarks(result)
    for path in outputs or ():
        try:
            result.save(path)
            lines.append(f"Wrote {path}")
        except InputError as error:
            failure = error
    try:
        if format == "text":
            write(text.body(result, shutil.get_terminal_size((120, 24)).columns))
        else:
            write(exporter(f".{format}")(result))
        if not quiet:
            print("\n" * (format == "text") + "\n".join(lines), file=sys.stderr)
    finally:
        if failure is not None:
            raise failure
