"""Sets up a site's side of a job on linked records."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from veilmine.data.census import BasketRecords
from veilmine.data.dataset import Dataset, Table
from veilmine.data.merge import all_columns, no_overlap, rules_by_column
from veilmine.errors import InputError
from veilmine.labels import fold
from veilmine.mining.survey import ANY_ROWS, Survey
from veilmine.protocols.linked.baskets import LinkedBaskets
from veilmine.protocols.linked.rows import Rows
from veilmine.protocols.linked.tables import LinkedTables
from veilmine.protocols.shares.engine import Engine
from veilmine.runs.schema import Schema


def linked_records(
    survey: Survey,
    engine: Engine,
    dataset: Dataset,
    schemas: Sequence[Schema],
    columns: list[str] | None,
) -> BasketRecords:
    survey.progress("matching records")
    rows = Rows(engine, survey.directory, pl.Series(dataset.ids, dtype=pl.String))
    if not isinstance(dataset, Table):
        if survey.job.merge:
            raise InputError("Baskets merge by union, and have no columns. Leave out --merge.")
        return LinkedBaskets(rows, dataset)
    if columns is None:
        raise InputError("Baskets cannot merge with tables. Give every site the same --layout.")
    held = [schema.columns or [] for schema in schemas]
    rules = rules_by_column(all_columns(held), survey.job.merge)
    folded = [set(map(fold, names)) for names in held]
    holders = {c: [site for site, own in enumerate(folded) if fold(c) in own] for c in rules}
    records = LinkedTables(rows, dataset, {name: holders[name] for name in columns}, rules)
    if patchy := [sites for sites in holders.values() if len(sites) < len(schemas)]:
        # Is some column at one site with rows and not at another, and do too few ids repeat?
        protocol, least = survey.protocol, survey.job.min_rows
        has = np.array([rows.me in sites for sites in patchy])
        spread = np.array([has, ~has]) * (dataset.rows > 0) - protocol.constant(1)
        few = np.full(len(has), protocol.constant(least - 1) - dataset.rows + records.rows())
        if protocol.holds(np.vstack([spread, few]).T[..., None], ANY_ROWS)[0]:
            raise no_overlap(least)
    return records
