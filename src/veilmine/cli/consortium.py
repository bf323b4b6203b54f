"""The commands of a real consortium."""

from pathlib import Path
from typing import Annotated, Any

import typer

from veilmine.cli.parameters import with_options
from veilmine.errors import InputError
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
_Forbid = Annotated[str | None, _option("Columns that may never be used.", "COL,...")]
_Timeout = Annotated[float | None, _option("A party silent this long is lost (8).", "SECONDS")]
_VaultUrl = Annotated[str | None, _option("Where the vault's coordinator is.", "wss://HOST:PORT")]
_Coordinator = Annotated[Path | None, _option("The .pub file of the vault's coordinator.")]
_Box = Annotated[Path | None, _option("The .pub file of the vault's box.")]
_DEFAULT_FILE = Path("consortium.toml")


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
    consortium: ConsortiumFile = _DEFAULT_FILE,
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
    consortium: ConsortiumFile = _DEFAULT_FILE,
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
