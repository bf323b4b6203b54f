"""All five phases in one process, with real keys. Each party gets only its own messages."""

import dataclasses
import time
from collections.abc import Callable, Mapping
from functools import partial

from msgspec.structs import replace

from veilmine.consortium.identity import Identity, generate
from veilmine.consortium.roster import SITE_LIMIT, Agreed
from veilmine.data.dataset import Dataset, Table
from veilmine.errors import InputError
from veilmine.mining.survey import silent
from veilmine.options import TreeJob
from veilmine.options.policy import Policy
from veilmine.results import Tree
from veilmine.runs.schema import Schema, agree_columns
from veilmine.vault.box import Box, box_identity
from veilmine.vault.check import one_leaf_check
from veilmine.vault.coordinator import Coordinator
from veilmine.vault.grants import Agreement, check_supported
from veilmine.vault.mine import Workers, in_process
from veilmine.vault.owner import MAIN, Owner
from veilmine.vault.stores import MemoryStore, Stores

_OPEN_POLICY = Policy(reveal="exact", min_rows=1, protocols=("vault",))


def rehearsal_agreement(owners: list[Identity], box: Identity) -> Agreement:
    members = {owner.name: owner.member for owner in owners}
    return Agreement("rehearsal", members, box.member, _OPEN_POLICY, Agreed())


def rehearse(
    datasets: Mapping[str, Dataset],
    job: TreeJob,
    *,
    progress: Callable[[str], None] = silent,
    tell: Callable[[str], None] = silent,
    workers: Workers = in_process,
) -> Tree:
    start, job = time.perf_counter(), replace(job, protocol="vault")
    check_supported(job)
    if len(datasets) > SITE_LIMIT:
        raise InputError(f"The vault takes up to {SITE_LIMIT} owners, not {len(datasets)}.")
    # The box would find these faults too, but only after every table was sealed.
    agree_columns({name: Schema.of(each, job) for name, each in datasets.items()}, job)
    tables = {
        name: each if job.linked else dataclasses.replace(each, ids=None)
        for name, each in datasets.items()
        if isinstance(each, Table)
    }

    progress("making the keys")
    # Sites are named after files here, which need not be fit to name a key file.
    identities = [replace(generate("owner"), name=name) for name in tables]
    box_key = replace(box_identity("box", job.key_bits), name="")
    agreement = rehearsal_agreement(identities, box_key)
    coordinator = Coordinator(agreement, Stores([MemoryStore(), MemoryStore()]), workers=workers)
    owners = [Owner(me, agreement, partial(coordinator.reply, me.name)) for me in identities]

    progress("sealing and storing")
    sent = {owner.me.name: owner.upload(tables[owner.me.name]) for owner in owners}
    name = owners[0].propose(owners[0].sources([(owner, MAIN) for owner in tables]), job)
    for owner in owners[1:]:
        owner.grant(owner.job(name))
    coordinator.run(name, Box(box_key, agreement).answer, progress)

    progress("opening the tree")
    for owner in owners[:-1]:
        owner.open(owner.job(name))
    for owner in reversed(owners):
        me = owner.me.name
        tree = owner.open(owner.job(name), lambda note: tell(f"{me}: {note}"))  # noqa: B023
        assert tree is not None  # every member has now given its share
        for frame in tables[me].parts.each(lambda frame: frame):
            one_leaf_check(tree.found, frame)
    assert tree is not None
    seconds = time.perf_counter() - start
    tree.run = replace(
        tree.run, rehearsal=True, consortium=None, job_id=None, bytes_sent=sent, seconds=seconds
    )
    return tree
