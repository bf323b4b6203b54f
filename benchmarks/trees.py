"""Decision trees, from three sites' frames.

scikit-learn grows its entropy tree on the pooled rows in the clear, and its encoding of categories
is not counted. Its trees are not ID3's, so ours are checked against `pooled`.
"""

import pandas as pd

from benchmarks.frames import TARGET, Study, dealt, numbers
from benchmarks.measure import PEER_SECONDS, Measured, best, ours, peer
from benchmarks.settings import Settings
from benchmarks.table import Table, show_bytes

_PEER = "scikit-learn"


def grown(sites, **options) -> tuple[Measured, object]:
    from benchmarks.private import checked
    from veilmine import DecisionTree

    return checked(lambda **more: DecisionTree(**options | more).fit(sites).tree_)


def with_veilmine(study: Study, **options) -> Measured:
    known, held = study.frames()
    sites = dealt(known)
    del known
    measured, tree = grown(sites, **study.options | options)
    measured.accuracy = tree.evaluate(held).accuracy
    return measured


def _scikit_tree(max_depth: int):
    from sklearn.tree import DecisionTreeClassifier

    return DecisionTreeClassifier(criterion="entropy", max_depth=max_depth, random_state=0)


def with_scikit_learn(study: Study) -> Measured:
    known, held = study.frames()
    both = pd.concat([known, held])
    classes, cells = both.pop(TARGET).to_numpy(), pd.get_dummies(both).to_numpy("float32")
    tree, rows = _scikit_tree(study.max_depth), len(known)
    measured, _ = best(lambda: tree.fit(cells[:rows], classes[:rows]), PEER_SECONDS)
    measured.accuracy = tree.score(cells[rows:], classes[rows:])
    return measured


def predicting(library: str, rows: int) -> Measured:
    from veilmine import DecisionTree

    known, frame = numbers(20_000), numbers(rows, 1).drop(columns=TARGET)
    tree = _scikit_tree(6) if library == _PEER else DecisionTree(max_depth=6)
    tree.fit(known.drop(columns=TARGET), known[TARGET])
    return best(lambda: tree.predict(frame))[0]


def repeated(rows: int, times: int) -> Measured:
    """The same rows over again, so that the tree and its questions stay the same."""
    sites = dealt(pd.concat([numbers(rows)] * times))
    return grown(sites, target=TARGET, max_depth=6, max_rows=10 * rows)[0]


def level_rounds(study: Study) -> tuple[int, int]:
    from benchmarks.private import rounds_a_level
    from veilmine.options import TreeJob

    return rounds_a_level(dealt(study.frames()[0]), TreeJob, **study.options)


def run(table: Table, settings: Settings) -> None:
    rows = settings.rows
    main = Study("10 columns", rows(1_000_000))
    for study in (
        main,
        Study("adult", min_rows=20),
        Study("bank-full", min_rows=20),
        Study("200 columns", rows(30_000)),
        Study("1,000 categories", rows(50_000), max_depth=2, min_rows=20),
        Study("26 classes", rows(100_000)),
        Study("10 columns", rows(100_000), max_depth=16, min_rows=20),
    ):
        if not settings.wants(table, work := str(study), public=not study.rows):
            continue
        mine, theirs = ours(with_veilmine, study), peer(with_scikit_learn, study)
        if study is main:
            table.race(work, mine, _PEER, theirs, 4, headline=f"Tree: {study.rows:,} rows")
        else:
            table.race(work, mine, _PEER, theirs)
        table.accuracy(work, mine, _PEER, theirs, aimed=study is main or not study.rows)
        if study.name == "adult":
            table.level_rounds(work, ours(level_rounds, study), 60)
    if settings.wants(table, work := f"`predict` on {main.rows:,} rows"):
        mine, theirs = (ours(predicting, library, main.rows) for library in ("veilmine", _PEER))
        table.race(work, mine, _PEER, theirs, 1 / 2)
    if settings.wants(table, work := f"Ten times the rows, to {main.rows:,}"):
        few, many = (ours(repeated, main.rows // 10, times) for times in (1, 10))
        if table.race(work, many, "a tenth of them", few, 1 / 12):
            figures = [f"{run.rounds} rounds, {show_bytes(run.sent)}" for run in (many, few)]
            # The vocabulary's dummies are random in number, so bytes never match to the last.
            same = many.rounds == few.rounds and abs(many.sent / few.sent - 1) < 0.01
            against = "a tenth of them", figures[1]
            table.figure(f"{work}: traffic", figures[0], "the same", same, *against)
