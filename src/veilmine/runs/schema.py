"""Checks that the sites' records fit together, since nobody can look at another's file."""

from collections.abc import Mapping
from itertools import product

from veilmine.data.dataset import Dataset, Table
from veilmine.data.merge import all_columns
from veilmine.errors import InputError, did_you_mean
from veilmine.labels import fold
from veilmine.mining.survey import column_number
from veilmine.net.messages import Message
from veilmine.options import AnyJob, TreeJob


class Schema(Message, frozen=True):
    """What a site tells the other sites. The helper does not see it."""

    columns: list[str] | None
    """None for baskets."""
    can_link: bool

    @staticmethod
    def of(dataset: Dataset, job: AnyJob) -> "Schema":
        columns = dataset.columns if isinstance(dataset, Table) else None
        return Schema(columns, job.linked and (dataset.ids is not None or not dataset.rows))


def agree_columns(schemas: Mapping[str, Schema], job: AnyJob) -> list[str] | None:
    """The job's columns, in the first site's order and then the next's; or None for baskets."""
    for site, schema in schemas.items():
        if job.linked and not schema.can_link:
            raise InputError(f"Site {site} has no id column to match records by. Give --id-column.")
    tables = {site: schema.columns for site, schema in schemas.items() if schema.columns}
    baskets = [site for site, schema in schemas.items() if schema.columns is None]
    if baskets and (tables or isinstance(job, TreeJob)):
        other = f"site {next(iter(tables))} has a table" if tables else "a tree needs a table"
        raise InputError(f"Site {baskets[0]} has baskets, but {other}. Give --layout table.")
    if baskets and job.ignore:
        raise InputError("--ignore is for a table's columns. Leave an item out with --exclude.")
    if baskets:
        return None
    if not tables:
        raise InputError("No site has any rows. Check the files.")
    every = all_columns(tables.values())
    if isinstance(job, TreeJob):
        column_number(every, job.target, "--target")
    ignored = {column_number(every, name, "--ignore") for name in job.ignore}
    agreed = [name for number, name in enumerate(every) if number not in ignored]
    if not agreed or (isinstance(job, TreeJob) and fold(job.target) not in map(fold, agreed)):
        raise InputError("--ignore leaves nothing to mine. Keep the target and some columns.")
    if not job.linked:
        _check_shared(tables, agreed)
    return agreed


def _check_shared(tables: Mapping[str, list[str]], agreed: list[str]) -> None:
    held = {site: set(map(fold, columns)) for site, columns in tables.items()}
    everywhere = set.intersection(*held.values())
    for name, site in product(agreed, tables):
        if fold(name) not in held[site]:
            unshared = [column for column in tables[site] if fold(column) not in everywhere]
            raise InputError(
                f"Site {site} has no column {name!r}.{did_you_mean(name, unshared)} Rename it "
                "there with --rename, or leave it out with --ignore. If the sites hold different "
                "columns of the same people, give --id-column."
            )
