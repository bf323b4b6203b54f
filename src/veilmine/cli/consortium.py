"""The commands of a real consortium."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from veilmine.cli import output
from veilmine.cli.parameters import with_options
from veilmine.errors import InputError
from veilmine.options import Reading
from veilmine.options.policy import Policy

app = typer.Typer()


def _option(description: str, metavar: str = "FILE") -> Any:
    return typer.Option(help=description, metavar=metavar, show_default=False)


ConsortiumFile = Annotated[Path, typer.Option(help="The consortium file.", metavar="FILE")]
KeyFile = Annotated[Path, _option("Your .key file.")]
_Url = Annotated[str | None, _option("Where members find the hub.", "wss://HOST:PORT")]
_Hub = Annotated[Path | None, _option("The hub's .pub file.")]
_Sites = Annotated[list[Path] | None, _option("A site's .pub file. The first site leads.")]
_Analysts = Annotated[list[Path] | None, _option("An analyst's .pub file.")]
_Agreed = Annotated[Path | None, _option("A TOML file of agreed labels, edges and cohorts.")]
_Map = Annotated[Path | None, _option("The agreed map from codes to groups.")]
_Cohorts = Annotated[list[str] | None, _option("An agreed cohort.", "NAME[:DATA]=SQL")]
_Forbid = Annotated[list[str] | None, _option("Columns that may never be used.", "COL,...")]
_Timeout = Annotated[float | None, _option("A party silent this long is lost (8).", "SECONDS")]
_VaultUrl = Annotated[str | None, _option("Where the vault's coordinator is.", "wss://HOST:PORT")]
_Coordinator = Annotated[Path | None, _option("The .pub file of the vault's coordinator.")]
_Box = Annotated[Path | None, _option("The .pub file of the vault's box.")]
_Wait = Annotated[float, typer.Option(help="How long to wait for the hub.", metavar="SECONDS")]
_Unneeded = Annotated[Path | None, typer.Option(hidden=True)]
"""Every command takes --consortium, so that one pair of options serves for all."""
DEFAULT_FILE = Path("consortium.toml")


@app.command()
def keygen(name: Annotated[str, typer.Argument(help="The member's name.")]) -> None:
    """Make a member's keys: NAME.key to keep, and NAME.pub to hand out."""
    from veilmine.consortium.identity import generate, save_identity

    secret, public = save_identity(generate(name))
    print(f"Wrote {secret}, which stays here, and {public}, for whoever runs `veilmine init`.")


@app.command()
@with_options(Policy)
def init(
    url: _Url = None,
    hub: _Hub = None,
    site: _Sites = None,
    analyst: _Analysts = None,
    *,
    forbid: _Forbid = None,
    map: _Map = None,
    cohort: _Cohorts = None,
    agreed: _Agreed = None,
    timeout: _Timeout = None,
    vault_url: _VaultUrl = None,
    coordinator: _Coordinator = None,
    box: _Box = None,
    consortium: ConsortiumFile = DEFAULT_FILE,
    **limits: Any,
) -> None:
    """Write the consortium file: the members, and what they allow.

    Example: veilmine init --url wss://hub.example.org:443 --hub hub.pub --site a.pub --site b.pub
    """
    options = dict(locals())
    if consortium.exists():
        raise InputError(f"{consortium} exists already. Change it with `veilmine amend`.")
    _write(False, **options)


@app.command()
@with_options(Policy)
def amend(
    site: _Sites = None,
    analyst: _Analysts = None,
    remove: Annotated[list[str] | None, _option("A member who leaves.", "NAME")] = None,
    rekey: Annotated[list[Path] | None, _option("A member's new .pub file.")] = None,
    *,
    url: _Url = None,
    hub: _Hub = None,
    forbid: _Forbid = None,
    map: _Map = None,
    cohort: _Cohorts = None,
    agreed: _Agreed = None,
    timeout: _Timeout = None,
    vault_url: _VaultUrl = None,
    coordinator: _Coordinator = None,
    box: _Box = None,
    consortium: ConsortiumFile = DEFAULT_FILE,
    **limits: Any,
) -> None:
    """Add, remove or re-key members, or change what they allow.

    A running hub or site takes up the new file once it replaces the old one.

    Example: veilmine amend --site east.pub --remove west --rekey north.pub
    """
    _write(True, **locals())


def _write(amending: bool, consortium: Path, limits: dict[str, Any], **changes: Any) -> None:
    from veilmine.consortium.founding import draft
    from veilmine.consortium.roster import load_consortium, save_consortium

    new = draft(load_consortium(consortium) if amending else None, **changes, **limits)
    for_hub = save_consortium(new, consortium)
    print(f"Wrote {consortium}, for every member.")
    if for_hub != consortium:
        print(f"Give the hub {for_hub} instead, which names no label or column.")
    print(f"Compare its fingerprint by phone or in person: {new.fingerprint}")


@app.command()
def hub(
    key: KeyFile,
    consortium: ConsortiumFile = DEFAULT_FILE,
    listen: Annotated[str | None, _option("By default, the URL's port.", "HOST:PORT")] = None,
) -> None:
    """Run the hub, which relays and helps. Its operator must not run a site."""
    from veilmine.consortium.hub import run_hub
    from veilmine.net.loops import run_service

    run_service(run_hub(consortium, key, listen))


@app.command()
@with_options(Reading, Policy, without=("max_rows",))
def site(
    file: Annotated[str | None, typer.Argument(metavar="[FILE]", help="The site's data.")] = None,
    *,
    key: KeyFile,
    consortium: ConsortiumFile = DEFAULT_FILE,
    data: Annotated[list[str] | None, _option("Another data set.", "NAME=FILE")] = None,
    config: Annotated[Path | None, _option("Data sets, each with its own options.")] = None,
    forbid: _Forbid = None,
    budget: Annotated[
        int | None, typer.Option(help="Runs until a renewal (25).", metavar="RUNS", min=0)
    ] = None,
    ask: Annotated[bool, typer.Option("--ask", help="Hold each job for approval.")] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Show how the data is read and what could leave; stop.")
    ] = False,
    **options: Any,
) -> None:
    """Offer this site's data to the consortium. Limits given here can only be stricter.

    Example: veilmine site visits.csv --consortium consortium.toml --key north.key
    """
    from veilmine.consortium import officer
    from veilmine.consortium.founding import column_names
    from veilmine.consortium.holdings import gather
    from veilmine.consortium.seat import Seat, Settings
    from veilmine.consortium.site import serve_site
    from veilmine.net.loops import run_service

    limits = {name: options.pop(name, None) for name in Policy.__struct_fields__}
    holdings = gather(file, data or (), config, options)
    settings = Settings(consortium, key, holdings, limits, column_names(forbid), ask, budget)
    if check:
        _print(officer.check(Seat(settings)))
    else:
        run_service(serve_site(settings))


@app.command()
def status(key: KeyFile, consortium: ConsortiumFile = DEFAULT_FILE, wait: _Wait = 5) -> None:
    """Show who is online, the data sets and columns that all offer, and what they allow."""
    from veilmine.consortium import connect, words

    connection = connect(consortium, key)
    _print(words.status(connection.consortium, connection.status(wait=wait)))


@app.command()
def jobs(
    job: Annotated[str | None, typer.Argument(metavar="[JOB]", help="A job to fetch.")] = None,
    *,
    key: KeyFile,
    consortium: ConsortiumFile = DEFAULT_FILE,
    cancel: Annotated[bool, typer.Option("--cancel", help="Cancel JOB everywhere.")] = False,
    wait: _Wait = 5,
    format: output.Format = "text",
    outputs: output.Outputs = None,
) -> None:
    """List your jobs, or fetch one's result again, which costs no budget.

    Example: veilmine jobs 3f9c0e1d2b4a5c6d --key analyst.key -o rules.json
    """
    from veilmine.consortium import connect, words

    output.check(format, outputs)
    if job is None and (cancel or outputs):
        raise InputError("Name a job. `veilmine jobs` lists them.")
    connection = connect(consortium, key)
    _note(f"Consortium {connection.fingerprint}")
    if job is None:
        _print(words.listing(connection.jobs(wait=wait)))
    elif cancel:
        print(f"Job {job} is {connection.cancel(job, wait=wait)}.")
    else:
        output.emit(connection.result(job, wait=wait, progress=_note), format, outputs)


@app.command()
def approve(
    job: Annotated[str | None, typer.Argument(metavar="[JOB]", help="The job to allow.")] = None,
    *,
    key: KeyFile,
    decline: Annotated[bool, typer.Option("--decline", help="Refuse JOB instead.")] = False,
    consortium: _Unneeded = None,
) -> None:
    """At a site run with --ask: read the jobs that wait, or allow one."""
    from veilmine.consortium.officer import Office

    office = Office(key)
    _print(office.waiting() if job is None else office.decide(job, not decline))


@app.command()
def budget(
    key: KeyFile,
    renew: Annotated[bool, typer.Option("--renew", help="Count the runs from zero.")] = False,
    runs: Annotated[int | None, typer.Option(help="A new limit.", metavar="RUNS", min=0)] = None,
    consortium: _Unneeded = None,
) -> None:
    """Show or renew a site's budget of runs."""
    from veilmine.consortium.officer import Office

    print(Office(key).budget(renew, runs))


@app.command()
def audit(
    key: KeyFile,
    result: Annotated[Path | None, _option("A result to check against the log.")] = None,
    data: Annotated[Path | None, _option("A data file: show which jobs used it.")] = None,
    consortium: _Unneeded = None,
) -> None:
    """Print a site's log, and verify its chain and signatures."""
    from veilmine.consortium.officer import Office

    office = Office(key)
    if result is not None:
        print(office.check_result(result))
    if data is not None:
        print(office.check_data(data))
    if result is None and data is None:
        _print(office.audit())


def _print(lines: Iterable[str]) -> None:
    output.write("\n".join(lines))


def _note(text: str) -> None:
    print(text, file=sys.stderr)
