"""How a site reads its own data. None of this leaves the site."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from veilmine.options.values import Filter, Names, Pairs, about

Layout = Literal["baskets", "table", "onehot", "long"]
MEANING = "rename", "map", "map_column", "date_format", "decimal"
"""The options that change what a cell means, which prediction needs as training did."""


class Reading(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """The options for reading one source."""

    layout: Annotated[
        Layout | None,
        about("baskets (one a line), table (items are column=value), onehot (0/1) or long."),
    ] = None
    basket_column: Annotated[
        Names, about("Long layout: the columns that name a basket.", "COL[,COL]")
    ] = ()
    item_column: Annotated[str | None, about("Long layout: the column of items.", "COL")] = None
    item_separator: Annotated[
        str | None, about("What parts several items within one cell.", "CHAR")
    ] = None
    columns: Annotated[Names, about("Names for a file with no header.", "A,B,...")] = ()
    encoding: Annotated[str, about("The encoding of a text file.", "NAME")] = "utf-8"
    separator: Annotated[
        str | None, about("What parts the cells of a text file, such as ; or tab.", "CHAR")
    ] = None
    decimal: Annotated[
        Literal[".", ","] | None, about("The decimal mark, where 1,234 could be read two ways.")
    ] = None
    skip_lines: Annotated[
        Annotated[int, Meta(ge=0)] | None, about("Lines above the header or the first row.", "N")
    ] = None
    sheet: Annotated[str | None, about("The sheet of a workbook.", "NAME")] = None
    query: Annotated[str | None, about("The SQL query, when FILE is a database URL.", "SQL")] = None
    rename: Annotated[Pairs, about("Give a column the name that others use.", "OLD=NEW")] = {}
    map: Annotated[str | None, about("A file that maps codes to groups.", "FILE")] = None
    map_column: Annotated[Names, about("A table's columns of codes to map.", "COL[,COL]")] = ()
    where: Annotated[Filter, about("Keep the rows that pass a SQL expression.", "SQL")] = None
    date_format: Annotated[
        str | None, about("How dates are written, such as %d/%m/%Y.", "FORMAT")
    ] = None
    person_column: Annotated[str | None, about("Keep one row for each person.", "COL")] = None
    id_column: Annotated[
        Names, about("The columns that identify a record that other sites hold too.", "COL[,COL]")
    ] = ()
    dask: Annotated[str | None, about("Count on this site's own Dask cluster.", "ADDRESS")] = None


class Declared(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What the sites have agreed in advance, and so need not find in private."""

    items: tuple[str, ...] = ()
    labels: dict[str, tuple[str, ...]] = {}
    """The labels of category columns, by column."""
    edges: dict[str, tuple[float, ...]] = {}
    """The bin edges of numeric columns, by column."""
