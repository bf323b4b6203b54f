"""The commands that mine: itemsets, rules, tree and demo."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from veilmine.cli import output
from veilmine.cli.output import Format, Outputs
from veilmine.cli.parameters import with_options
from veilmine.errors import InputError
from veilmine.options import AnyJob, ItemsetsJob, Reading, RulesJob, TreeJob

app = typer.Typer()

Files = Annotated[
    list[str] | None,
    typer.Argument(metavar="FILE", help="One for each site of a rehearsal.", show_default=False),
]
_HELP: dict[type[AnyJob], str] = {
    ItemsetsJob: """Find the itemsets that are frequent across all sites.

    Example: veilmine itemsets a.csv b.csv c.csv --min-support 1%""",
    RulesJob: """Find the association rules that hold across all sites.

    Example: veilmine rules a.csv b.csv c.csv --min-support 1% --min-confidence 0.6

    With real sites: veilmine rules --consortium consortium.toml --key me.key --min-support ...""",
    TreeJob: """Grow a decision tree on all sites' rows.

    Example: veilmine tree a.csv b.csv c.csv --target diabetes --prune 0.001 -o tree.json""",
}


@contextmanager
def _status(quiet: bool) -> Iterator[tuple[Callable[[str], None], Callable[[str], None]]]:
    """One function that shows the current step, on a terminal, and one that prints a note."""

    def note(text: str) -> None:
        from veilmine.results.words import visible

        if not quiet:
            sys.stderr.write(f"{visible(text)}\n")  # in one piece, as the sites are threads

    if quiet or not sys.stderr.isatty():
        yield (lambda step: None), note
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("starting") as status:
        yield (lambda step: status.update(Text(step))), note


def _add_command(job_type: type[AnyJob]) -> None:
    @app.command(str(job_type.__struct_config__.tag), help=_HELP[job_type])
    @with_options(job_type, Reading)
    def command(
        files: Files = None,
        *,
        sites: Annotated[
            int | None,
            typer.Option(metavar="N", min=2, max=100, help="Deal one FILE to N sites (3)."),
        ] = None,
        consortium: Annotated[
            Path | None, typer.Option(metavar="FILE", help="Ask this consortium's real sites.")
        ] = None,
        key: Annotated[Path | None, typer.Option(metavar="FILE", help="Your key in it.")] = None,
        wait: Annotated[
            float | None, typer.Option(metavar="SECONDS", min=0, help="Wait for absent sites (60).")
        ] = None,
        dry_run: Annotated[
            bool, typer.Option("--dry-run", help="Only ask whether the sites would take the job.")
        ] = False,
        format: Format = "text",
        outputs: Outputs = None,
        quiet: Annotated[
            bool, typer.Option("--quiet", "-q", help="Print only the result.")
        ] = False,
        **options: Any,
    ) -> None:
        if bool(files) == bool(consortium or key) or bool(consortium) != bool(key):
            raise InputError(
                "Give files, for a rehearsal; or both --consortium and --key, for real sites."
            )
        output.check(format, outputs, files or ())
        import veilmine.api

        asked = veilmine.connect(consortium, key) if consortium and key else files
        options |= {"wait": wait, "dry_run": dry_run}
        with _status(quiet) as (progress, tell):
            if fingerprint := getattr(asked, "fingerprint", None):
                tell(f"Consortium {fingerprint}")
                # A real job may wait for days, so a log needs its id and its steps too.
                progress = progress if sys.stderr.isatty() else tell
            result = veilmine.api.run(
                asked, job_type, options, hands=sites, progress=progress, tell=tell
            )
        if result is None:
            tell("Every site would take this job. Nothing was run or charged.")
        else:
            output.emit(result, format, outputs, quiet)


@app.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where its files go.")] = Path(
        "veilmine-demo"
    ),
    network: Annotated[
        bool, typer.Option("--network", help="Run the hub and sites as separate processes.")
    ] = False,
) -> None:
    """See what three clinics find together, on synthetic data."""
    from veilmine.demo.tour import tour

    for paragraph in tour(out, network):
        output.write(paragraph + "\n")


for _job_type in _HELP:
    _add_command(_job_type)
