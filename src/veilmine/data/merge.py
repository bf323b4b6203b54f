"""Merges overlapping records in the clear. This defines the answer that private runs must give."""

import decimal
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import polars as pl

from veilmine.arrays import Array
from veilmine.data.cells import NUMBER, is_missing, numbers, relabel
from veilmine.data.dataset import BasketBlock, Baskets, Dataset, Table
from veilmine.data.parts import Held
from veilmine.errors import InputError, did_you_mean
from veilmine.labels import fold

_ARITHMETIC = {"sum": np.add, "product": np.multiply, "min": np.minimum, "max": np.maximum}


def merge(datasets: Mapping[str, Dataset], rules: Mapping[str, str], min_rows: int = 1) -> Dataset:
    """One record for each id, in the order in which the sites first hold them."""
    tables = {site: data for site, data in datasets.items() if isinstance(data, Table)}
    baskets = {site: data for site, data in datasets.items() if isinstance(data, Baskets)}
    if any(table.rows for table in tables.values()) and any(b.rows for b in baskets.values()):
        raise InputError("Baskets cannot merge with tables. Give every site the same --layout.")
    ids = {site: ids_of(site, data) for site, data in datasets.items()}
    merged = pl.concat(list(ids.values())).unique(maintain_order=True)
    if not tables or any(data.rows for data in baskets.values()):
        if rules:
            raise InputError("Baskets merge by union, and have no columns. Leave out --merge.")
        return _merge_baskets(baskets, ids, merged)
    repeats = sum(map(len, ids.values())) - len(merged)
    check_overlap([table.columns for table in tables.values() if table.rows], repeats, min_rows)
    return _merge_tables(tables, rules, ids, merged)


def ids_of(site: str, dataset: Dataset) -> pl.Series:
    if dataset.ids is None and dataset.rows:
        raise InputError(f"Site {site} has no id column to match records by. Add --id-column.")
    return pl.Series("id", dataset.ids, pl.String).cast(pl.String)


def all_columns(lists: Iterable[Iterable[str]]) -> list[str]:
    """The sites' columns, matched by folded name: in the first site's order, then the next's."""
    names: dict[str, str] = {}
    for columns in lists:
        for name in columns:
            names.setdefault(fold(name), name)
    return list(names.values())


def rules_by_column(columns: Sequence[str], rules: Mapping[str, str]) -> dict[str, str]:
    """The rule for each of `columns`, under the name that it has there."""
    names = {fold(name): name for name in columns}
    chosen: dict[str, str] = {}
    for name, rule in rules.items():
        if fold(name) not in names:
            raise InputError(
                f"--merge {name}={rule}: no site has that column.{did_you_mean(name, columns)}"
            )
        if chosen.setdefault(names[fold(name)], rule) != rule:
            raise InputError(f"--merge gives the column {name!r} two rules. Keep one.")
    return {name: chosen.get(name, "first") for name in columns}


def check_overlap(columns: Iterable[Iterable[str]], repeats: int, min_rows: int) -> None:
    """Stops when the sites that have rows differ in their `columns` and share too few ids."""
    if repeats < min_rows and len({frozenset(map(fold, names)) for names in columns}) > 1:
        raise no_overlap(min_rows)


def no_overlap(min_rows: int) -> InputError:
    """It goes by `min_rows`, or a site with one record could test who else holds that person."""
    few = f", or fewer than {min_rows}" if min_rows > 1 else ""
    return InputError(
        f"The sites have different columns and no id in common{few}, so there is nothing to join. "
        "Check that --id-column names the same id, written the same way, at every site."
    )


def check_numbers(site: str, name: str, cells: pl.Series, rule: str) -> None:
    """Stops when the column's rule is arithmetic and `site` has text in it. Quotes no cell."""
    if rule == "first":
        return
    held = present(cells).drop_nulls()
    text = np.isnan(numbers(held))
    if held.dtype == pl.String:
        text |= ~held.str.strip_chars().str.contains(NUMBER).to_numpy()
    if text.any():
        raise InputError(
            f"--merge {name}={rule} needs numbers, but site {site} has text in that column. "
            f"Correct those cells, or use --merge {name}=first."
        )


def present(cells: pl.Series) -> pl.Series:
    """The cells, with null for each that is missing."""
    if cells.dtype.is_numeric():
        return cells.fill_nan(None) if cells.dtype.is_float() else cells
    cells = cells.cast(pl.String)
    distinct = cells.drop_nulls().unique()
    missing = distinct.filter(is_missing(distinct))
    return cells.set(cells.is_in(missing.implode()), None) if len(missing) else cells


def merge_cells(cells: Sequence[pl.Series], rule: str) -> pl.Series:
    """Merges one column. Each site's series has a cell for every record, null if it has none."""
    cells = list(map(present, cells))
    cells = [held for held in cells if held.null_count() < len(held)] or cells[:1]
    if len(cells) == 1:
        return cells[0]
    if rule != "first" or len({held.dtype for held in cells}) > 1:
        cells = list(map(_as_text, cells))  # no one numeric type holds every other exactly
    frame = pl.DataFrame({str(site): held for site, held in enumerate(cells)})
    if rule == "first":
        return frame.select(pl.coalesce(pl.all())).to_series()
    tuples = frame.unique()
    results = tuples.with_columns(result=_calculate(tuples, rule))
    return frame.join(results, frame.columns, "left", nulls_equal=True, maintain_order="left")[
        "result"
    ]


def _as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        return cells.cast(pl.Float64).cast(pl.String).str.strip_suffix(".0")
    return cells.cast(pl.String)


def _calculate(tuples: pl.DataFrame, rule: str) -> pl.Series:
    """Each row's exact result, in plain decimal notation."""
    results = np.full(len(tuples), None)
    started = np.zeros(len(tuples), bool)
    with decimal.localcontext(prec=decimal.MAX_PREC):
        for cells in tuples:
            rows = np.flatnonzero(cells.is_not_null().to_numpy())
            values = np.fromiter(map(decimal.Decimal, cells.drop_nulls().to_list()), object)
            again = started[rows]
            values[again] = _ARITHMETIC[rule](results[rows[again]], values[again])
            results[rows], started[rows] = values, True
    texts = pl.Series([None if v is None else format(v, "f") for v in results], dtype=pl.String)
    return texts.str.replace(r"\.0*$|(\.[0-9]*[1-9])0+$", "$1").str.replace("^-0$", "0")


def positions(wanted: pl.Series, among: pl.Series) -> pl.Series:
    """Where each wanted value is, or null. `among` holds none twice."""
    places = among.to_frame("value").with_row_index()
    return wanted.to_frame("value").join(places, "value", "left", maintain_order="left")["index"]


def _merge_tables(
    tables: dict[str, Table], rules: Mapping[str, str], ids: dict[str, pl.Series], merged: pl.Series
) -> Table:
    chosen = rules_by_column(all_columns(table.columns for table in tables.values()), rules)
    names = {fold(name): name for name in chosen}
    held: dict[str, list[pl.Series]] = {name: [] for name in chosen}
    for site, table in tables.items():
        if not table.rows:
            continue
        rows = positions(merged, ids[site])
        for cells in pl.concat(table.parts.each(pl.DataFrame.clone)):
            name = names[fold(cells.name)]
            check_numbers(site, name, cells, chosen[name])
            held[name].append(cells.gather(rows))
    nothing = pl.repeat(None, len(merged), dtype=pl.String, eager=True)
    frame = pl.DataFrame({n: merge_cells(held[n] or [nothing], rule) for n, rule in chosen.items()})
    return Table(rows=len(merged), ids=merged, columns=list(chosen), parts=Held([frame]))


def _merge_baskets(
    baskets: dict[str, Baskets], ids: dict[str, pl.Series], merged: pl.Series
) -> Baskets:
    spellings: list[str] = []
    records: list[Array] = [np.empty(0, np.int64)]
    items: list[Array] = [np.empty(0, np.int64)]
    for site, data in baskets.items():
        if data.rows:
            (block,) = data.parts.each(lambda block: block)
            rows = positions(ids[site], merged).to_numpy().astype(np.int64)
            records.append(np.repeat(rows, np.diff(block.offsets)))
            items.append(block.items.astype(np.int64) + len(spellings))
            spellings += block.spellings
    labels = relabel(spellings, np.concatenate(items), items=True)
    width = max(len(labels.keys), 1)
    pairs = pl.Series(np.concatenate(records) * width + labels.codes).unique().sort().to_numpy()
    offsets = np.searchsorted(pairs, np.arange(len(merged) + 1) * width)
    block = BasketBlock(labels.keys, labels.spellings, offsets, (pairs % width).astype(np.int32))
    return Baskets(rows=len(merged), ids=merged, parts=Held([block]))
