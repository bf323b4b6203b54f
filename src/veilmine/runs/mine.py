"""Runs a job's miner, and wraps what it finds as a result."""

import time
from collections.abc import Sequence
from typing import cast

import msgspec

from veilmine.data.census import BasketRecords, TableRecords
from veilmine.data.dataset import Baskets, Dataset, Table
from veilmine.data.own_baskets import OwnBaskets
from veilmine.data.own_tables import OwnTables
from veilmine.mining.patterns import find_itemsets, find_rules
from veilmine.mining.survey import Survey
from veilmine.mining.trees import find_tree
from veilmine.options import AnyJob, ItemsetsJob, RulesJob, encode_job
from veilmine.protocols.interface import Protocol
from veilmine.results import Itemsets, Result, Rules, Tree
from veilmine.results.run import Run


def own_records(
    datasets: Sequence[Dataset], columns: list[str] | None, spellers: Sequence[Dataset] = ()
) -> BasketRecords:
    """The records that one party holds. `agree_columns` has checked that they are of one kind."""
    if columns is not None:
        return OwnTables(cast("list[Table]", datasets), columns, cast("list[Table]", spellers))
    return OwnBaskets(
        [each for each in datasets if isinstance(each, Baskets)], cast("list[Baskets]", spellers)
    )


def describe_run(job: AnyJob, sites: Sequence[str], notes: list[str]) -> Run:
    return Run(
        protocol=job.protocol,
        reveal=job.reveal,
        min_rows=job.min_rows,
        sites=list(sites),
        job=msgspec.json.decode(encode_job(job)),
        notes=notes,
    )


def mine(
    survey: Survey, records: BasketRecords, protocol: Protocol, job: AnyJob, sites: Sequence[str]
) -> Result:
    start = time.perf_counter()
    run = describe_run(job, sites, survey.notes)
    result: Result
    if isinstance(job, ItemsetsJob):
        result = Itemsets(find_itemsets(survey, records, protocol, job), run)
    elif isinstance(job, RulesJob):
        result = Rules(find_rules(survey, records, protocol, job), run)
    else:
        result = Tree(find_tree(survey, cast(TableRecords, records), protocol, job), run)
    run.seconds = time.perf_counter() - start
    return result
