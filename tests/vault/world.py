"""A vault in one process, with its state on disk and everything that is said on record."""

import time
from dataclasses import replace
from functools import cache, partial

import polars as pl

from veilmine.consortium.identity import generate
from veilmine.data.readers import read
from veilmine.net.messages import encode
from veilmine.options import Reading, TreeJob, build
from veilmine.runs.rehearsal import rehearse
from veilmine.vault.box import Box, box_identity
from veilmine.vault.coordinator import Coordinator
from veilmine.vault.mine import in_process
from veilmine.vault.owner import MAIN, Owner
from veilmine.vault.rehearsal import rehearsal_agreement
from veilmine.vault.stores import MemoryStore, Stores, open_stores

CLINICS = {
    "north": pl.DataFrame(
        {
            "patient": [f"patient-{n}" for n in range(60)],
            "symptom": [("wheezing", "dizziness", "headache")[n % 3] for n in range(60)],
            "dosage": [1000.125 + n % 7 for n in range(60)],
            "postcode": [f"district-{n % 2}" for n in range(60)],
        }
    ),
    "south": pl.DataFrame(
        {
            "patient": [f"patient-{n}" for n in range(20, 80)],
            "dosage": [2000.25 + n % 5 for n in range(20, 80)],
            "outcome": [
                "hospitalised" if n % 3 == 0 or n % 7 > 4 else "discharged" for n in range(20, 80)
            ],
        }
    ),
    "west": pl.DataFrame(
        {"patient": [f"patient-{n}" for n in range(10)], "outcome": ["discharged"] * 10}
    ),
}
CLINIC_JOB = {"target": "outcome", "merge": {"dosage": "sum"}}
SECRETS = [
    *("patient", "symptom", "dosage", "postcode", "outcome", "wheezing", "dizziness", "headache"),
    *("district", "hospitalised", "discharged", "1000.125", "2000.25"),
]


def leaked(data):
    """The clinics' names, labels and ids that occur in `data`, and a number as msgpack has it."""
    needles = [*map(str.encode, SECRETS), encode(1000.125)[1:]]
    return [needle for needle in needles if needle in data]


@cache
def box_key():
    """The shortest key allowed, made once: these tests are not about Paillier."""
    return box_identity("box", 2048)


def tables_of(frames, id_column=None):
    reading = Reading(id_column=(id_column,) if id_column else ())
    return {name: read(frame, reading, table=True) for name, frame in frames.items()}


def job_of(tables, protocol="vault", **options):
    linked = any(table.ids is not None for table in tables.values())
    return build(TreeJob, {"protocol": protocol, "linked": linked, **options})


def pooled(tables, **options):
    return rehearse(tables, job_of(tables, "pooled", **options))


def assert_same(tree, expected):
    """Equal down to the order of branches. The vault opens only the features that nodes use."""
    assert encode(tree.found.root) == encode(expected.found.root)
    assert (tree.target, tree.classes) == (expected.target, expected.classes)
    assert sorted(tree.run.notes) == sorted(expected.run.notes)
    features = {feature.name: feature for feature in expected.found.features}
    for feature in tree.found.features:
        assert feature.labels == features[feature.name].labels
        assert set(feature.edges or ()) <= set(features[feature.name].edges or ())


class World:
    def __init__(self, tables, folder=None, stores=None, workers=in_process, **agreement):
        self.tables, self.folder, self.workers = tables, folder, workers
        self.keys = {name: generate(name) for name in tables}
        terms = rehearsal_agreement(list(self.keys.values()), box_key())
        self.agreement = replace(terms, **agreement)
        self.stores = stores or Stores([MemoryStore(), MemoryStore()])
        if folder:
            (folder / "coordinator").mkdir()
            (folder / "box").mkdir()
            self.stores = stores or open_stores([str(folder / f"store{n}") for n in range(3)])
        self.ahead = 0
        self.heard, self.calls = [], []
        self.owners = {
            name: Owner(key, self.agreement, partial(self._ask, name))
            for name, key in self.keys.items()
        }
        self.restart()
        for name, table in tables.items():
            self.owners[name].upload(table, id_column="patient")

    def restart(self):
        def clock():
            return time.time() + self.ahead

        cloud, box = (self.folder and self.folder / name for name in ("coordinator", "box"))
        self.coordinator = Coordinator(
            self.agreement, self.stores, cloud, self._log, self.workers, clock
        )
        self.box = Box(box_key(), self.agreement, box, clock=clock)

    def _log(self, event, **details):
        self.heard.append(encode([event, details]))

    def _ask(self, name, request):
        self.heard.append(encode(request))
        return self.coordinator.reply(name, request)

    def ask_box(self, call):
        answer = self.box.answer(call)
        self.calls.append((call, answer))
        self.heard.append(encode(answer))
        return answer

    def propose(self, members=None, **options):
        members = members or list(self.tables)
        first = self.owners[members[0]]
        sources = first.sources([(name, MAIN) for name in members])
        return first.propose(sources, job_of(self.tables, **options))

    def granted(self, members=None, **options):
        job = self.propose(members, **options)
        for name in members or self.tables:
            self.owners[name].grant(self.owners[name].job(job))
        return job

    def open(self, job, members=None):
        """Each member in turn; the last one gets the tree."""
        owners = [self.owners[name] for name in members or self.tables]
        return [owner.open(owner.job(job)) for owner in owners][-1]

    def finish(self, job, members=None):
        self.coordinator.run(job, self.ask_box)
        return self.open(job, members)

    def tree(self, members=None, **options):
        return self.finish(self.granted(members, **options), members)
