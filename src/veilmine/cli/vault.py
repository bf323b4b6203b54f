"""The commands of a vault's owners."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from veilmine.cli import output, vault_services
from veilmine.cli.consortium import DEFAULT_FILE, ConsortiumFile, KeyFile
from veilmine.cli.output import Format, Outputs
from veilmine.cli.parameters import with_options
from veilmine.options import Reading, TreeJob, build

if TYPE_CHECKING:
    from veilmine.vault.owner import Owner

T = TypeVar("T")
app = typer.Typer()
vault = typer.Typer(no_args_is_help=True)
vault.add_typer(vault_services.app)
app.add_typer(
    vault, name="vault", help="Upload sealed tables once, and grow trees in a cloud later."
)

_Name = Annotated[
    str, typer.Option("--name", metavar="NAME", help="The table's name, which everyone can see.")
]
_Job = Annotated[str, typer.Argument(metavar="JOB", help="The job's id.")]
_Days = Annotated[
    float, typer.Option("--days", metavar="DAYS", help="How long your grant is good for.")
]
_Wait = Annotated[float, typer.Option(metavar="SECONDS", min=0, help="Wait for the mining.")]
_Saved = Annotated[
    Path | None, typer.Option("-o", "--output", metavar="FILE", help="Write .csv or .parquet.")
]
_GRANT_DAYS = 14


def _as_owner(consortium: Path, key: Path, work: "Callable[[Owner], T]") -> T:
    from veilmine.vault.service import Party, as_owner

    return as_owner(Party(consortium, key, "site"), work)


def _say(lines: Iterable[str]) -> None:
    from veilmine.results.words import visible

    for line in lines:
        output.write(visible(line))


def _tell(*lines: str) -> None:
    from veilmine.results.words import visible

    print(*map(visible, lines), sep="\n", file=sys.stderr)


def _add_upload(command: str, description: str) -> None:
    @vault.command(command, help=description)
    @with_options(
        Reading, without=("layout", "basket_column", "item_column", "item_separator", "dask")
    )
    def upload(
        file: Annotated[str, typer.Argument(metavar="FILE", help="A table.")],
        *,
        key: KeyFile,
        consortium: ConsortiumFile = DEFAULT_FILE,
        name: _Name = "main",
        **options: Any,
    ) -> None:
        from veilmine.vault import commands, service

        party, reading = service.Party(consortium, key, "site"), build(Reading, options)
        _say([commands.upload(party, file, name, reading, command == "replace", _tell)])


_add_upload(
    "upload",
    "Seal a table and store it.\n\nExample: veilmine vault upload a.csv --id-column id --key a.key",
)
_add_upload("replace", "Put a new table in place of one. Jobs that wait on the old one end.")


@vault.command("list")
def tables(key: KeyFile, consortium: ConsortiumFile = DEFAULT_FILE) -> None:
    """List your tables, and the names of the other owners'."""
    from veilmine.vault import words

    _as_owner(consortium, key, lambda owner: _say(words.tables(owner)))


@vault.command()
def search(
    conditions: Annotated[list[str], typer.Argument(metavar="COLUMN=VALUE...")],
    key: KeyFile,
    consortium: ConsortiumFile = DEFAULT_FILE,
    name: _Name = "main",
    saved: _Saved = None,
) -> None:
    """Print the rows of your own table that meet every condition, as CSV."""
    from veilmine.results.exports import csv
    from veilmine.vault import commands

    frame = _as_owner(consortium, key, lambda owner: commands.search(owner, name, conditions))
    if saved is None:
        output.write(csv.table(frame))
    else:
        commands.save(frame, saved)


@vault.command()
def download(
    key: KeyFile,
    consortium: ConsortiumFile = DEFAULT_FILE,
    name: _Name = "main",
    saved: _Saved = None,
) -> None:
    """Print your own table as CSV."""
    search([], key, consortium, name, saved)


@vault.command()
def delete(
    name: Annotated[str, typer.Argument(help="The table's name.")],
    key: KeyFile,
    consortium: ConsortiumFile = DEFAULT_FILE,
) -> None:
    """Remove one of your tables from every store. Jobs that wait on it end."""
    _as_owner(consortium, key, lambda owner: owner.delete(name))
    _say([f"Deleted {name}."])


@vault.command()
@with_options(
    TreeJob, without=("protocol", "key_bits", "helper", "data", "linked", "holdout", "max_rows")
)
def propose(
    tables: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[OWNER[/TABLE]]...",
            help="The members, in the order that `first` follows. By default, every owner.",
        ),
    ] = None,
    *,
    key: KeyFile,
    consortium: ConsortiumFile = DEFAULT_FILE,
    days: _Days = _GRANT_DAYS,
    **options: Any,
) -> None:
    """Propose a tree, grant it yourself, and print the job's id.

    Example: veilmine vault propose a b --target overdue --merge loan=sum --key a.key
    """
    from veilmine.vault import commands, words

    def work(owner: "Owner") -> None:
        own = commands.propose(owner, tables or (), options, days)
        _say([own.id])
        _tell(*words.describe(owner, own))

    _as_owner(consortium, key, work)


@vault.command()
def jobs(key: KeyFile, consortium: ConsortiumFile = DEFAULT_FILE) -> None:
    """List the jobs that you are a member of."""
    from veilmine.vault import words

    _say(_as_owner(consortium, key, words.jobs))


@vault.command()
def show(job: _Job, key: KeyFile, consortium: ConsortiumFile = DEFAULT_FILE) -> None:
    """Read a job in plain words, before you grant it."""
    from veilmine.vault import words

    _as_owner(consortium, key, lambda owner: _say(words.describe(owner, owner.job(job))))


@vault.command()
def grant(
    job: _Job, key: KeyFile, consortium: ConsortiumFile = DEFAULT_FILE, days: _Days = _GRANT_DAYS
) -> None:
    """Allow one job on your table. It takes one run of your budget."""
    from veilmine.vault import words

    def work(owner: "Owner") -> None:
        owner.grant(owner.job(job), days)
        _say(words.describe(owner, owner.job(job)))

    _as_owner(consortium, key, work)


@vault.command()
def decline(job: _Job, key: KeyFile, consortium: ConsortiumFile = DEFAULT_FILE) -> None:
    """End a job that is not yet mined, even one that you have granted."""
    _as_owner(consortium, key, lambda owner: owner.decline(job))
    _say([f"Declined job {job}."])


@vault.command()
def release(
    job: _Job, key: KeyFile, consortium: ConsortiumFile = DEFAULT_FILE, wait: _Wait = 60
) -> None:
    """Give the other members your share of the tree's key, and read nothing yet."""
    from veilmine.vault import commands, words

    def work(owner: "Owner") -> str:
        commands.release(owner, job, wait, _tell)
        return words.stage(owner.job(job))

    _say([_as_owner(consortium, key, work)])


@vault.command("open")
def open_tree(
    job: _Job,
    key: KeyFile,
    consortium: ConsortiumFile = DEFAULT_FILE,
    wait: _Wait = 60,
    format: Format = "text",
    outputs: Outputs = None,
) -> None:
    """Give your share of the tree's key, and read the tree once every member has.

    Example: veilmine vault open JOB --key a.key -o tree.json
    """
    output.check(format, outputs)
    from veilmine.vault import commands

    tree = _as_owner(consortium, key, lambda owner: commands.open_tree(owner, job, wait, _tell))
    output.emit(tree, format, outputs)


@vault.command()
def check(
    tree: Annotated[Path, typer.Argument(metavar="TREE.json", help="An opened tree.")],
    key: KeyFile,
    consortium: ConsortiumFile = DEFAULT_FILE,
    name: _Name = "main",
) -> None:
    """Run the paper's one-leaf check on your own rows. Nothing is shared."""
    from veilmine.vault import commands

    _say([_as_owner(consortium, key, lambda owner: commands.check(owner, tree, name))])
