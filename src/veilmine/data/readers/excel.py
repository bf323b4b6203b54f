"""A sheet of a workbook. It may hold anything that a CSV file does, so it is read as one."""

from pathlib import Path

import polars as pl
from msgspec.structs import replace

from veilmine.data.readers.source import Source, first_line
from veilmine.data.readers.text import Text
from veilmine.errors import InputError, missing_extra
from veilmine.labels import fold
from veilmine.options.reading import Reading


def open_source(path: Path, reading: Reading) -> Source:
    try:
        import fastexcel
    except ImportError:
        raise missing_extra("A workbook", "excel") from None
    try:
        book = fastexcel.read_excel(path)
        names = [n for n in book.sheet_names if not reading.sheet or fold(n) == fold(reading.sheet)]
        sheets = [book.load_sheet(n, header_row=None, skip_rows=0, dtypes="string") for n in names]
        filled = [s for s in sheets if s.height and s.visible == "visible"] or sheets[:1]
        if len(filled) != 1:
            problem = "several sheets" if filled else f"no sheet {reading.sheet!r}"
            raise InputError(
                f"It has {problem}. Choose one with --sheet: {', '.join(book.sheet_names)}."
            )
        numbers = book.load_sheet(filled[0].name, header_row=None, skip_rows=0, dtypes="float")
        cells = pl.DataFrame(list(map(_exact, filled[0].to_polars(), numbers.to_polars())))
    except fastexcel.FastExcelError as error:
        raise InputError(f"It is not a workbook that can be read: {first_line(error)}.") from None
    text = cells.write_csv(include_header=False) if cells.width else ""
    # A date is a day and a time to Excel, but was typed, and is shown, as a day.
    text = text.replace(" 00:00:00", "")
    sheet = Text([text.encode()], replace(reading, separator=","), ".csv")
    sheet.points = "decimal"
    return sheet


def _exact(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """As text, the library rounds to nine decimal places. Excel itself shows 15 digits."""
    error = (text.cast(pl.Float64, strict=False) - numbers).abs()
    rounded = error.is_between(0, 1e-9, "right").arg_true()
    exact = pl.Series([f"{number:.15g}" for number in numbers.gather(rounded)], dtype=pl.String)
    return text.scatter(rounded, exact) if len(rounded) else text
