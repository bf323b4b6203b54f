"""CSV that a spreadsheet opens as text and numbers, never as formulas."""

import polars as pl

from veilmine.data.readers.numerals import holds_cells, plain
from veilmine.results.base import Result

_FORMULA = r"^\s*[=+\-@＝＋－＠]"
_HARMLESS = r"^\s*[+-]([0-9.,]+([eE][+-]?[0-9]+)?%?|inf)?\s*$"


def export(result: Result) -> bytes:
    frame = result.to_polars()
    return table(frame.with_columns(_braced(pl.col(pl.List(pl.String)))))


def with_predictions(frame: pl.DataFrame, predictions: pl.Series) -> bytes:
    """The rows of `frame` and then `prediction`. An older column of that name is kept aside."""
    aside = "prediction"
    while aside in frame.columns:
        aside = f"earlier {aside}"
    frame = frame.with_columns(map(_printable, frame)).rename({"prediction": aside}, strict=False)
    return table(frame.with_columns(prediction=predictions))


def _printable(column: pl.Series) -> pl.Series:
    if holds_cells(column):
        return plain(column)
    return pl.Series(column.name, [v if v is None else str(v) for v in column.to_list()], pl.String)


def table(frame: pl.DataFrame) -> bytes:
    """A cell or a name that a spreadsheet would run gets a leading apostrophe."""
    names = pl.DataFrame({"name": frame.columns}).select(_inert(pl.col("name"))).to_series()
    header = pl.DataFrame([names.to_list()], orient="row").write_csv(include_header=False)
    rows = frame.with_columns(_inert(pl.col(pl.String))).write_csv(include_header=False)
    return header.encode() + rows.encode()


def _inert(cell: pl.Expr) -> pl.Expr:
    runs = cell.str.contains(_FORMULA) & ~cell.str.contains(_HARMLESS)
    return pl.when(~runs).then(cell).otherwise("'" + cell)


def _braced(labels: pl.Expr) -> pl.Expr:
    """`{a, b}`. Between the braces is a CSV record, so a label may hold a comma."""
    label = pl.element()
    quoted = '"' + label.str.replace_all('"', '""', literal=True) + '"'
    spelled = pl.when(label.str.contains(r'^"|[,\r\n]')).then(quoted).otherwise(label)
    return ("{" + labels.list.eval(spelled).list.join(", ") + "}").name.keep()
