"""An owner's own tables, and stores that fail."""

import errno
import os
import shutil
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest

from tests.vault.world import CLINIC_JOB, CLINICS, World, assert_same, tables_of
from veilmine.consortium.identity import generate
from veilmine.errors import InputError, PartyError, RefusedError
from veilmine.vault import commands, requests, seal
from veilmine.vault.stores import MemoryStore, Stores, open_stores


def pieces_in(world):
    return sorted(path.name for path in world.folder.glob("store*/*"))


def restored(world):
    reports = [report for _, report in world.coordinator.catalogue.repair()]
    assert not any(report.lost for report in reports)
    return sum(report.restored for report in reports)


def test_an_owner_reads_and_searches_its_table_with_no_box(monkeypatch, tmp_path):
    monkeypatch.setattr(seal, "PIECE_BYTES", 100)
    frame = pl.DataFrame(
        {
            "patient": ["007", "7", "é", "=1+1"],
            "text": ["Milk", None, '中文, "x"', "milk"],
            "whole": [2**62, None, -1, 0],
            "real": [0.1, 1e-300, None, 3.0],
        }
    )
    world = World(tables_of({"a": frame}, "patient"))
    world.box, owner = None, world.owners["a"]
    assert owner.read().frame().equals(frame)
    for conditions, ids in [
        (["TEXT=MILK"], ["007", "=1+1"]),
        (["text=milk", "real=3"], ["=1+1"]),
        (["patient=7"], ["7"]),
        (["text="], ["7"]),
        (["text=tea"], []),
    ]:
        assert commands.search(owner, "main", conditions)["patient"].to_list() == ids
    for name in ("own.csv", "own.parquet"):
        commands.save(owner.read().frame(), tmp_path / name)
    assert b"\n'=1+1,milk,0,3.0\n" in (tmp_path / "own.csv").read_bytes()
    assert pl.read_parquet(tmp_path / "own.parquet").equals(frame)
    with pytest.raises(InputError, match="Did you mean 'text'"):
        commands.search(owner, "main", ["txt=milk"])


def test_replace_and_delete_leave_nothing_behind(world, clinics):
    north, before = world.owners["north"], pieces_in(world)
    assert len(before) == 2 * len(set(before))
    with pytest.raises(InputError, match="vault replace"):
        north.upload(clinics["west"])
    with pytest.raises(InputError, match="Did you mean 'main'"):
        north.upload(clinics["west"], "mian", replace=True)
    with pytest.raises(InputError, match="cannot name a table"):
        north.upload(clinics["west"], "../x")
    assert pieces_in(world) == before
    north.upload(clinics["west"], id_column="patient", replace=True)
    assert north.read().frame().equals(CLINICS["west"])
    for owner in world.owners.values():
        owner.delete("main")
    assert pieces_in(world) == []


@pytest.mark.parametrize("fault", ["deleted", "corrupted"])
def test_one_store_lost_loses_nothing_and_is_repaired(world, clinic_tree, fault):
    before = pieces_in(world)
    for number in range(3):
        held = list((world.folder / f"store{number}").iterdir())
        if fault == "deleted":
            shutil.rmtree(world.folder / f"store{number}")
        for path in held if fault == "corrupted" else ():
            path.write_bytes(path.read_bytes()[::-1])
        assert world.owners["north"].read().frame().equals(CLINICS["north"])
        if number == 2:
            assert_same(world.tree(**CLINIC_JOB), clinic_tree)
        assert restored(world) == len(held) > 0
        assert pieces_in(world) == before
    assert restored(world) == 0


def test_a_piece_altered_in_every_store_stops_the_job_until_it_is_back(world, clinic_tree):
    job = world.granted(**CLINIC_JOB)
    header = world.owners["north"].tables().own[0].claimed(seal.Upload).pieces[0]
    copies = list(world.folder.glob(f"store*/*{header.hex()}"))
    sound = copies[0].read_bytes()
    for path in copies:
        path.write_bytes(sound[:-1])
    with pytest.raises(PartyError, match="No store has a sound copy"):
        world.finish(job)
    assert sum(report.lost for _, report in world.coordinator.catalogue.repair()) == 1
    copies[1].write_bytes(sound)
    assert_same(world.finish(job), clinic_tree)


def test_a_store_that_is_down_is_stood_in_for_and_swept_later(clinics):
    class Flaky(MemoryStore):
        down = False

        def put(self, name, data):
            self.check()
            super().put(name, data)

        def delete(self, name):
            self.check()
            super().delete(name)

        def check(self):
            if self.down:
                raise OSError("no route")

    stores = [Flaky(), Flaky(), Flaky()]
    world = World({"north": clinics["north"]}, stores=Stores(stores))
    stores[0].down = True
    world.owners["north"].upload(clinics["north"], replace=True)
    assert stores[0] and stores[1] == stores[2]
    stores[0].down = False
    world.coordinator.catalogue.sweep()
    assert not stores[0]


@pytest.mark.parametrize("writes", [0, 1, 4, 13])
def test_a_full_disk_is_a_clear_error_and_harms_nothing(world, clinics, monkeypatch, writes):
    """The disk fills while the upload is noted, among its pieces, or as it is committed."""
    before, left = pieces_in(world), iter(range(writes))

    def fsync(descriptor):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(PartyError, match=r"No space left on device.*room"):
            world.owners["north"].upload(clinics["west"], replace=True)
    world.restart()
    world.coordinator.catalogue.sweep()
    assert pieces_in(world) == before
    assert world.owners["north"].read().frame().equals(CLINICS["north"])


def test_an_upload_must_be_whole_and_as_signed(world, clinics):
    north = world.owners["north"]
    signed, pieces = seal.seal(clinics["west"], "more", north.me, north._box_key)
    world.coordinator.reply("north", requests.Begin(signed, False))
    for request in (requests.Piece(signed.hash, pieces[0][1:]), requests.Commit(signed.hash)):
        with pytest.raises(PartyError, match="Upload again"):
            world.coordinator.reply("north", request)
    assert len(north.tables().own) == 1


def test_limits_and_bad_stores(world, clinics, monkeypatch, tmp_path):
    monkeypatch.setattr(seal, "ROW_LIMIT", 59)
    with pytest.raises(RefusedError, match="at most 59 rows"):
        world.owners["north"].upload(clinics["north"], "more")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID", raising=False)
    one = str(tmp_path / "one")
    Path(one).mkdir()
    (tmp_path / "file").touch()
    for addresses, why in [
        ([one], "twice or more"),
        ([one, f"{one}/../one/"], "twice or more"),
        ([one, str(tmp_path / "file" / "x")], "Cannot use the store"),
        ([one, "ftp://127.0.0.1/x"], "neither a folder nor"),
        ([one, "s3://bucket"], "needs AWS_ACCESS_KEY_ID"),
    ]:
        with pytest.raises(InputError, match=why):
            open_stores(addresses)


@pytest.mark.parametrize("change", ["leaves", "is re-keyed"])
def test_a_released_tree_outlives_a_members_key(world, clinic_tree, change):
    released, withheld = (world.granted(**CLINIC_JOB) for _ in range(2))
    for job in released, withheld:
        world.coordinator.run(job, world.ask_box)
    world.open(released, ["north"])  # the proposer
    owners = {name: member for name, member in world.agreement.owners.items() if name != "north"}
    if change == "is re-keyed":
        owners["north"] = generate("north").member
    world.agreement = replace(world.agreement, owners=owners, fingerprint="amended")
    world.restart()
    for owner in world.owners.values():
        owner.agreement = world.agreement
    assert_same(world.open(released, ["south", "west"]), clinic_tree)
    with pytest.raises(RefusedError, match="before it released this tree"):
        world.open(withheld, ["south"])


def test_only_a_former_owners_tables_can_be_purged(world):
    with pytest.raises(InputError, match="deletes its own"):
        world.coordinator.purge("west")
    del world.agreement.owners["west"]
    world.coordinator.purge("west")
    assert {signed.signer for signed in world.coordinator.catalogue.uploads()} == {"north", "south"}
