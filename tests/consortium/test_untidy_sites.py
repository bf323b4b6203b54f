"""Sites whose files differ in ways that nobody can see from outside."""

import pytest

from tests.consortium.harness import analyst, in_process, rehearsed, same
from veilmine.errors import InputError
from veilmine.options import ItemsetsJob, TreeJob


def test_untidy_tables_give_the_pooled_tree(tmp_path):
    texts = {
        "north": "dose,ward,result\n" + "1,a,well\n2,a,ill\nN/A,b,well\n" * 9,
        "south": "RESULT,Ward,Dose\n" + "well,b,1.0\nill,c,2.0\nill.,c,3\n" * 9,
        "west": "",
    }
    files = {}
    for name, text in texts.items():
        (tmp_path / f"{name}.csv").write_text(text)
        files[name] = {"stays": {"source": tmp_path / f"{name}.csv"}}
    keywords = {"data": "stays", "target": "result"}
    with in_process(tmp_path, files, reveal="exact") as parties:
        tree = analyst(parties).run(TreeJob, keywords)
        with pytest.raises(InputError, match=r"north offers 'stays' for trees only.*--layout"):
            analyst(parties).run(ItemsetsJob, {"min_count": 5})
    pooled = rehearsed(files, TreeJob, keywords | {"protocol": "pooled"}, reveal="exact")
    assert same(tree, pooled)
    assert tree.found.root.counts == {"ill": 18, "ill.": 9, "well": 27}
    assert any("'ill.'" in note for note in tree.run.notes)
