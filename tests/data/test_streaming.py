import gc
import random
import weakref
from collections import Counter

import numpy as np
import polars as pl
import pytest

from tests.data.canonical import baskets, cells, opened
from tests.data.jobs import JOBS, mined
from veilmine.data.readers import chunks, deal, parquet, text
from veilmine.data.streaming import Streamed
from veilmine.errors import InputError

SIZE = 8000


def counted(calls, parts=5, kept=2):
    def load(n):
        calls[n] += 1
        return np.full(SIZE // 8, n)

    return Streamed([lambda n=n: load(n) for n in range(parts)], budget=kept * SIZE)


def test_what_fits_is_kept_and_the_rest_is_made_again():
    calls = Counter()
    parts = counted(calls).map(lambda part: part + 1)
    assert not calls
    for level in range(3):
        assert list(parts.each(np.max)) == [(n + 1) * 2**level for n in range(5)]
        parts = parts.map(lambda part: part * 2)
    assert calls == {0: 1, 1: 1, 2: 3, 3: 3, 4: 3}


def test_a_map_leaves_its_parent_as_it_was():
    parent = counted(Counter()).map(np.copy)
    assert parent.sum(np.max) == 10
    assert parent.map(np.negative).sum(np.max) == -10
    assert parent.sum(np.max) == 10


def test_neither_raw_rows_nor_an_ancestors_partitions_stay_in_memory():
    source = counted(Counter())
    raw = list(source.each(weakref.ref))
    parts = source.map(np.copy)
    old = list(parts.each(weakref.ref))
    assert sum(part() is not None for part in old) == 2
    parts = parts.map(np.copy)
    parts.sum(len)
    gc.collect()
    assert all(part() is None for part in raw + old)


@pytest.fixture
def in_pieces(monkeypatch):
    """From now on, every file counts as large."""

    def start():
        monkeypatch.setattr(text, "LARGE_BYTES", 0)
        monkeypatch.setattr(chunks, "CHUNK_BYTES", 500)
        monkeypatch.setattr(parquet, "LARGE_CELLS", 0)
        monkeypatch.setattr(parquet, "PIECE_CELLS", 400)

    return start


def table(rows=300):
    rng = random.Random(1)
    notes = ["a", "b,\nc", 'é"', None]
    return pl.DataFrame(
        {
            "n": [str(n) if n != 250 else "many" for n in range(rows)],
            "x": [rng.random() for _ in range(rows)],
            "note": rng.choices(notes, k=rows),
        }
    )


@pytest.mark.parametrize("options", [{}, {"where": "x < 0.5"}])
@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_streamed_table_is_the_table(tmp_path, in_pieces, form, options):
    path = tmp_path / f"a.{form}"
    getattr(table(), f"write_{form}")(path)
    held = opened(path, table=True, **options)
    in_pieces()
    streamed = opened(path, table=True, **options)
    assert streamed.parts.sum(lambda _: 1) > 5
    assert (cells(streamed), streamed.summary) == (cells(held), held.summary)
    dealt = [n for hand in deal(streamed, 3) for n in cells(hand)["n"]]
    assert sorted(dealt) == sorted(cells(held)["n"])


def test_streamed_baskets_are_the_baskets(write, in_pieces):
    rng = random.Random(2)
    rows = [set(rng.choices("abcdefg", k=rng.randint(1, 4))) for _ in range(900)]
    in_pieces()
    streamed = opened(write("".join(",".join(row) + "\n" for row in rows)))
    assert streamed.parts.sum(lambda _: 1) > 5
    assert baskets(streamed) == rows


def test_a_basket_is_not_cut_between_pieces(write, in_pieces):
    path = write("bill,item\n" + "".join(f"{n % 2},i{n % 6}\n" for n in range(900)))
    in_pieces()
    dataset = opened(path, basket_column="bill", item_column="item")
    assert baskets(dataset) == [{"i0", "i2", "i4"}, {"i1", "i3", "i5"}]


def test_a_fault_in_a_late_piece_is_found_before_mining(write, in_pieces):
    in_pieces()
    with pytest.raises(InputError, match=r"site\.csv: .*line 902"):
        opened(write("a,b\n" + "x,y\n" * 900 + "x,y,z\n"), table=True)


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_file_that_changes_is_not_counted(tmp_path, in_pieces, form):
    path = tmp_path / f"a.{form}"
    getattr(table(), f"write_{form}")(path)
    in_pieces()
    dataset = opened(path, table=True)
    getattr(table(400), f"write_{form}")(path)
    with pytest.raises(InputError, match="changed after it was opened"):
        cells(dataset)


@pytest.mark.parametrize("budget", [0, 2000])
@pytest.mark.parametrize("job", JOBS)
def test_mining_in_pieces_gives_the_same_result(tmp_path, in_pieces, monkeypatch, job, budget):
    expected = mined(job, tmp_path)
    in_pieces()
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 1500)
    monkeypatch.setattr(parquet, "PIECE_CELLS", 1600)
    monkeypatch.setattr(Streamed.__init__, "__defaults__", (budget,))
    assert mined(job, tmp_path) == expected
