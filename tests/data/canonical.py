"""What a data set holds, in forms that are easy to compare."""

from itertools import pairwise

from veilmine.data.cells import categories
from veilmine.data.readers import read
from veilmine.labels import fold
from veilmine.options.reading import Reading
from veilmine.options.values import build


def opened(source, *, table=False, cohort=None, code_map=None, **options):
    return read(source, build(Reading, options), table=table, cohort=cohort, code_map=code_map)


def baskets(dataset):
    """Each basket's folded labels. Also checks what a block promises."""
    found = []
    for block in dataset.parts.each(lambda block: block):
        assert len(set(block.keys)) == len(block.keys) == len(set(block.items.tolist()))
        assert [fold(spelling) for spelling in block.spellings] == block.keys
        for start, end in pairwise(block.offsets):
            found.append({block.keys[item] for item in block.items[start:end]})
            assert len(found[-1]) == end - start > 0
    assert len(found) == dataset.rows
    return found


def cells(dataset):
    """Each column's folded labels, with None where a cell is missing."""
    found = {fold(name): [] for name in dataset.columns}
    for frame in dataset.parts.each(lambda frame: frame):
        assert frame.columns == dataset.columns
        for column in frame:
            labels = categories(column)
            found[fold(column.name)] += [labels.keys[c] if c >= 0 else None for c in labels.codes]
    assert all(len(column) == dataset.rows for column in found.values())
    return found
