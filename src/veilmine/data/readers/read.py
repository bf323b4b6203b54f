"""From a source to a data set: choose the layout, shape each partition, and say what was done."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any

import polars as pl

from veilmine.data.dataset import Baskets, Dataset, Table
from veilmine.data.parts import Held, Parts
from veilmine.data.readers.codes import Grouping, load_map
from veilmine.data.readers.formats import open_source, shown_name
from veilmine.data.readers.shape import REPEATS, Shaped, Shaper, Tally
from veilmine.data.readers.source import Source, first_line
from veilmine.data.streaming import Streamed
from veilmine.errors import InputError, RefusedError
from veilmine.labels import fold
from veilmine.options.reading import Layout, Reading


def read(
    source: object,
    reading: Reading,
    *,
    table: bool,
    name: str | None = None,
    cohort: str | None = None,
    code_map: Mapping[str, str] | None = None,
    forbid: Iterable[str] = (),
    unused: Iterable[str] = (),
) -> Dataset:
    """Reads a path, a database URL, a frame or a list of baskets.

    With `table` no layout is guessed. `name` is what errors call the source. `cohort` and
    `code_map` are the sites' agreed filter and map. Columns in `forbid` are dropped, and those
    in `unused` keep only their names, so that nothing in them can stop the job.
    """
    name = name or shown_name(source)
    grouping = grouping_of(reading, code_map)
    with blaming(name):
        opened = open_source(source, reading)
        layout = _layout(opened, reading, table, cohort)
        never = under_any_name(forbid, reading)
        emptied = frozenset(map(fold, unused))
        shaper = Shaper(layout, reading, cohort, grouping, opened.points, never, emptied)
        loaders = [partial(_load, name, load) for load in _loaders(opened, shaper)]
    parts: Parts[Any]
    if reading.dask:
        from veilmine.data.cluster import Cluster

        if reading.id_column:
            raise InputError("Linked records are counted in memory. Leave out --dask.")
        loaded = Cluster.load(reading.dask, loaders)
        parts, tally, ids = loaded.map(attrgetter("part")), loaded.sum(attrgetter("tally")), None
    elif len(loaders) > 1:
        parts = Streamed([partial(_part, load) for load in loaders])
        tally, ids = Streamed[Shaped](loaders).sum(attrgetter("tally")), None
    else:
        shaped = loaders[0]()
        parts, tally, ids = Held([shaped.part]), shaped.tally, shaped.ids
    summary = _summary(layout, tally, mapped=grouping is not None)
    dataset: Dataset
    if layout == "table":
        columns, repeats = list(tally.numeric), bool(tally.left_out[REPEATS])
        dataset = Table(rows=tally.rows, columns=columns, repeats_header=repeats, parts=parts)
    else:
        dataset = Baskets(rows=tally.rows, onehot=layout == "onehot", parts=parts)
    return replace(dataset, ids=ids, summary=summary, forbidden=tally.forbidden)


def under_any_name(columns: Iterable[str], reading: Reading) -> frozenset[str]:
    """The columns' folded names, and those that `--rename` gives them."""
    names = frozenset(map(fold, columns))
    return names | {fold(new) for old, new in reading.rename.items() if fold(old) in names}


def grouping_of(reading: Reading, agreed: Mapping[str, str] | None) -> Grouping | None:
    if agreed and reading.map:
        raise InputError("The sites have agreed on a map, so leave out --map.")
    groups = load_map(reading.map) if reading.map else agreed
    return Grouping(groups) if groups else None


def _layout(source: Source, reading: Reading, table: bool, cohort: str | None) -> Layout:
    layout = reading.layout
    if reading.item_column and layout not in (None, "long"):
        raise InputError(f"--item-column is for the long layout, not for --layout {layout}.")
    if reading.item_column or layout == "long" or (reading.basket_column and not layout):
        if not reading.item_column or not (reading.basket_column or reading.id_column):
            raise InputError("The long layout needs both --basket-column and --item-column.")
        layout = "long"
    if table and layout not in (None, "table", "onehot"):
        raise InputError(f"A tree grows from a table, not from the {layout} layout.")
    if table:
        return "table"
    aside = [fold(name) for name in (*reading.id_column, reading.person_column) if name]
    return layout or source.layout(aside, named=_uses_columns(reading, cohort))


def _uses_columns(reading: Reading, cohort: str | None) -> bool:
    identified = reading.id_column or reading.person_column or reading.basket_column
    return bool(identified or reading.columns or reading.rename or reading.where or cohort)


def _loaders(source: Source, shaper: Shaper) -> list[Callable[[], Shaped]]:
    reading = shaper.reading
    if shaper.layout == "baskets" and not _uses_columns(reading, shaper.cohort):
        return [partial(_then, load, shaper.lists) for load in source.lists()]
    # Rows of one basket, person or id may lie anywhere in the source.
    scattered = shaper.layout == "long" or reading.id_column or reading.person_column
    codes = (
        scattered or shaper.layout == "baskets" or shaper.grouping or reading.where or shaper.cohort
    )
    pieces = source.frames(shaper.layout, spelled=bool(codes))
    if scattered:
        placed = replace(shaper, place=source.place)
        return [partial(_then, partial(whole, pieces), placed.frame)]
    return [partial(_then, piece, shaper.frame) for piece in pieces]


def whole(pieces: list[Callable[[], pl.DataFrame]]) -> pl.DataFrame:
    return pl.concat([piece() for piece in pieces], how="vertical_relaxed")


def _then(load: Callable[[], Any], shape: Callable[[Any], Shaped]) -> Shaped:
    return shape(load())


def _load(name: str, load: Callable[[], Shaped]) -> Shaped:
    with blaming(name):
        return load()


def _part(load: Callable[[], Shaped]) -> Any:
    return load().part


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Puts the source's name before whatever goes wrong in reading it."""
    try:
        yield
    except (InputError, RefusedError) as error:
        raise type(error)(f"{name}: {error}") from None
    except (OSError, pl.exceptions.PolarsError) as error:
        why = getattr(error, "strerror", None) or first_line(error)
        raise InputError(f"{name}: It cannot be read: {why}.") from error


def _summary(layout: Layout, tally: Tally, mapped: bool) -> str:
    unit = "row" if layout == "table" else "basket"
    said = [f"{layout} layout", f"{tally.rows:,} {unit}{'s' * (tally.rows != 1)}"]
    if layout == "table":
        numeric = [name for name, is_numeric in tally.numeric.items() if is_numeric]
        listed = ", ".join(numeric[:8]) + ", ..." * (len(numeric) > 8)
        said.append(f"{len(numeric)} of {len(tally.numeric)} columns numeric")
        said[-1] += f" ({listed})" * bool(numeric)
        said += [f"{name} {remark}" for name, remark in tally.remarks.items()]
    reasons = ", ".join(f"{count:,} {why}" for why, count in tally.left_out.items() if count)
    said.append(f"rows left out: {reasons or 'none'}")
    if mapped and not tally.codes:
        said.append("the map fits no column" if layout == "table" else "no code to map")
    elif mapped:
        proportion = tally.missed / tally.codes
        said.append(
            f"the map misses {proportion:.1%} of codes ({tally.missed:,} of {tally.codes:,})"
        )
    return "; ".join(said)
