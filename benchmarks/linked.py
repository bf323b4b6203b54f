"""Linked records: three sites hold different columns of the same people, each in its own order.

Each tree equals `pooled`'s.
"""

from benchmarks.frames import Study
from benchmarks.measure import Measured, ours
from benchmarks.settings import Settings
from benchmarks.table import Table, show_bytes
from benchmarks.trees import grown, with_veilmine


def by_columns(study: Study, **options) -> Measured:
    frame = study.frames()[0]
    sites = [
        frame.iloc[:, site::3].reset_index(names="id").sample(frac=1, random_state=site)
        for site in range(3)
    ]
    del frame
    return grown(sites, id_column="id", **study.options | options)[0]


def run(table: Table, settings: Settings) -> None:
    adult = Study("adult", max_depth=2 if settings.quick else 5, min_rows=20)
    if settings.wants(table, work := f"{adult}, by columns", public=True):
        mine = ours(by_columns, adult)
        if table.race(work, mine, "by rows", ours(with_veilmine, adult), 1 / 20):
            table.memory(f"{work}: peak memory", mine.memory, 2e9)
    most = settings.rows(1_000_000)
    studies = [Study("5 columns of grades", people, max_depth=3) for people in (most // 10, most)]
    if settings.wants(table, work := f"{most:,} people, five columns of categories, depth 3"):
        few, many = (ours(by_columns, study, max_rows=2**22 - 1) for study in studies)
        fewer = f"{most // 10:,} people"
        if table.race(work, many, fewer, few, 1 / 12):
            linear, sizes = many.sent <= 12 * few.sent, map(show_bytes, (many.sent, few.sent))
            table.figure(f"{work}: bytes", next(sizes), "within 12×", linear, fewer, next(sizes))
            same = many.rounds <= few.rounds
            table.figure(
                f"{work}: rounds", str(many.rounds), "no more", same, fewer, str(few.rounds)
            )
