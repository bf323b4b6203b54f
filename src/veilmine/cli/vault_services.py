"""The commands of those who run a vault: its coordinator and its box."""

from typing import Annotated

import typer

from veilmine.cli import output
from veilmine.cli.consortium import DEFAULT_FILE, ConsortiumFile, KeyFile

app = typer.Typer()

_Stores = Annotated[
    list[str],
    typer.Option(
        "--store", metavar="PLACE", help="A folder or s3://BUCKET/PREFIX. Give two or more."
    ),
]


@app.command()
def keygen(name: Annotated[str, typer.Argument(help="The box's name.")]) -> None:
    """Make the box's keys, which include a 3072-bit Paillier key.

    Owners and the coordinator use plain `veilmine keygen`.
    """
    from veilmine.consortium.identity import save_identity
    from veilmine.vault.box import box_identity

    secret, public = save_identity(box_identity(name))
    print(f"Wrote {secret}, for the box alone, and {public}, for `veilmine init --box`.")


@app.command()
def serve(
    key: KeyFile,
    stores: _Stores,
    consortium: ConsortiumFile = DEFAULT_FILE,
    listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="By default, the vault URL's port.")
    ] = None,
    dask: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Count on this Dask cluster.")
    ] = None,
    purge: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Delete a former owner's tables.")
    ] = None,
) -> None:
    """Run the coordinator.

    Example: veilmine vault serve --key cloud.key --store /disk/vault --store s3://bucket/vault
    """
    from veilmine.net.loops import run_service
    from veilmine.vault import service

    party = service.Party(consortium, key, "coordinator")
    with party.state.serve_alone(party.me.name):
        run_service(service.serve(party, stores, listen, dask, purge or ()))


@app.command()
def box(key: KeyFile, consortium: ConsortiumFile = DEFAULT_FILE) -> None:
    """Run the Black Box. It dials the coordinator, and is needed only while a job is mined."""
    from veilmine.net.loops import run_service
    from veilmine.vault import service

    party = service.Party(consortium, key, "box")
    with party.state.serve_alone(party.me.name):
        run_service(service.serve_box(party))


@app.command()
def repair(key: KeyFile, stores: _Stores, consortium: ConsortiumFile = DEFAULT_FILE) -> None:
    """Check every stored piece, and restore lost or altered copies. For the coordinator."""
    from veilmine.vault import service

    lines = service.repair(service.Party(consortium, key, "coordinator"), stores)
    output.write("\n".join(lines) or "No tables.")
