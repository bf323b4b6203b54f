"""A vault saved in format 1, with throwaway keys, must open in every later release."""

import shutil
from functools import partial
from pathlib import Path

import pytest

from tests.vault.world import job_of
from veilmine.consortium.identity import load_identity
from veilmine.errors import InputError
from veilmine.vault.box import Box
from veilmine.vault.coordinator import Coordinator
from veilmine.vault.owner import Owner
from veilmine.vault.rehearsal import rehearsal_agreement
from veilmine.vault.stores import open_stores


@pytest.fixture
def saved(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    return tmp_path


def parties(folder):
    *keys, box = (load_identity(folder / f"{name}.key") for name in ("a", "b", "box"))
    agreement = rehearsal_agreement(keys, box)
    stores = open_stores([str(folder / "one"), str(folder / "two")])
    coordinator = Coordinator(agreement, stores, folder / "coordinator")
    owners = [Owner(key, agreement, partial(coordinator.reply, key.name)) for key in keys]
    return coordinator, Box(box, agreement, folder / "box"), *owners


def test_old_tables_are_read_and_mined_and_an_old_tree_opens(saved):
    coordinator, box, a, b = parties(saved)
    assert a.read().frame().rows()[1:3] == [("2", 2, 0.5), ("3", 30, None)]
    (status,) = a.statuses()
    old = a.open(a.understand(status))
    assert old.predict(a.read().frame()).tolist() == ["no", "no", "yes", "yes"]

    job = a.propose(
        a.sources([("a", "main"), ("b", "main")]), job_of({}, target="late", linked=True)
    )
    b.grant(b.job(job))
    coordinator.run(job, box.answer)
    a.open(a.job(job))
    assert b.open(b.job(job)).found == old.found


@pytest.mark.parametrize("shelf", ["coordinator/tables", "coordinator/jobs", "box/jobs"])
@pytest.mark.parametrize(("start", "why"), [(b"\2", "newer format"), (b"\1\xc1", "is damaged")])
def test_a_newer_or_damaged_record_is_refused(saved, shelf, start, why):
    path = next((saved / shelf).iterdir())
    path.write_bytes(start + path.read_bytes()[1:])
    with pytest.raises(InputError, match=why):
        parties(saved)
