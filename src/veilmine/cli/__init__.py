"""The command line. Commands import what they need when they run, so that it starts quickly."""

import atexit
import gc
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from veilmine import __version__
from veilmine.errors import VeilmineError

_GROUPS = ("mining", "results", "consortium", "vault")
"""Modules of this package, each with its commands in a Typer `app`."""


def _version(wanted: bool) -> None:
    if wanted:
        print(f"veilmine {__version__}")
        raise typer.Exit


def _application() -> typer.Typer:
    app = typer.Typer(
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        no_args_is_help=True,
        context_settings={"help_option_names": ["--help", "-h"]},
    )

    @app.callback()
    def veilmine(
        version: Annotated[
            bool, typer.Option("--version", callback=_version, help="Show the version.")
        ] = False,
        debug: Annotated[bool, typer.Option("--debug", help="Show tracebacks.")] = False,
    ) -> None:
        """Mine association rules and decision trees across sites that may not share records.

        Start with: veilmine demo
        """

    for group in _GROUPS:
        app.add_typer(import_module(f"veilmine.cli.{group}").app)
    return app


def main() -> None:
    # Our matrix products are small, and idle BLAS threads spin while parties wait for each other.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # Python's last collections would add a fifth to a short command
    arguments = [argument for argument in sys.argv[1:] if argument != "--debug"]
    try:
        _application()(arguments, prog_name="veilmine")
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        if "--debug" in sys.argv:
            raise
        if isinstance(error, VeilmineError):
            print(f"veilmine: {error}", file=sys.stderr)
            sys.exit(error.status)
        sys.exit(f"veilmine: internal error: {error!r}. Run again with --debug, and report it.")
