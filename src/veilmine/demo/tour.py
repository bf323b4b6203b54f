"""The demo's story. Every figure in it is computed."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from veilmine.api import association_rules
from veilmine.demo.clinics import CLINICS, write_files
from veilmine.estimator import DecisionTree
from veilmine.results import Rules, text

_RULES: dict[str, Any] = {
    "consequent": "bleeding",
    "min_count": 30,
    "min_confidence": "50%",
    "max_length": 3,
    "min_rows": 5,
}
_TREE: dict[str, Any] = {"target": "diabetes", "prune": 0.001, "max_depth": 4, "min_rows": 5}


def tour(folder: Path, network: bool) -> Iterator[str]:
    write_files(folder)
    visits = {clinic: folder / f"{clinic}-visits.csv" for clinic in CLINICS}
    patients = {clinic: folder / f"{clinic}-patients.csv" for clinic in CLINICS}
    yield (
        f"Three clinics may not share their records. Their files, in {folder}, are synthetic:\n"
        "a seeded program made them up, and they describe no real person."
    )
    with ExitStack() as stack:
        if network:
            sites = _start_consortium(stack, visits, patients)
            yield "A hub and three sites are running as separate processes, over TLS on loopback."
            rules = association_rules(sites, data="visits", **_RULES)
            tree = DecisionTree(data="patients", **_TREE).fit(sites)
        else:
            rules = association_rules(list(visits.values()), **_RULES)
            tree = DecisionTree(**_TREE).fit(list(patients.values()))
    yield "1. What goes with bleeding, in all their visits?\n\n" + text.body(rules)
    yield _new_rule(rules, visits)
    yield f"2. A tree that predicts diabetes\n\n{tree}"
    yield _accuracies(tree, patients, folder / "heldout.csv")
    yield _linked(folder)
    tree.save(folder / "tree.json")
    tree.save(folder / "tree.html")
    rules.save(folder / "rules.json")
    rules.save(folder / "report.html")
    yield f"Open the reports in a browser: {folder / 'tree.html'} and {folder / 'report.html'}"


def _start_consortium(stack: ExitStack, visits: dict[str, Path], patients: dict[str, Path]) -> Any:
    from veilmine.consortium import connect
    from veilmine.consortium.local import local_consortium

    files = {c: {"visits": visits[c].resolve(), "patients": patients[c].resolve()} for c in CLINICS}
    keys = stack.enter_context(TemporaryDirectory())
    return connect(*stack.enter_context(local_consortium(keys, files, reveal="exact")))


def _named(rules: Rules) -> dict[str, int]:
    """Each rule's count, best first."""
    return {
        f"{', '.join(rule['antecedents'])} ⇒ {', '.join(rule['consequents'])}": rule["count"]
        for rule in rules.to_polars().iter_rows(named=True)
    }


def _new_rule(rules: Rules, visits: dict[str, Path]) -> str:
    alone = [
        _named(association_rules(path, protocol="pooled", **_RULES)) for path in visits.values()
    ]
    for rule, count in _named(rules).items():
        if not any(rule in own for own in alone):
            return (
                f"No clinic finds this rule alone: {rule}.\nTogether they have {count} such "
                f"visits, and a rule needs {_RULES['min_count']}."
            )
    return "Each of these rules shows at some clinic alone too."


def _accuracies(joint: DecisionTree, patients: dict[str, Path], heldout: Path) -> str:
    trees = {
        f"{clinic} alone": DecisionTree(protocol="pooled", **_TREE).fit(path)
        for clinic, path in patients.items()
    }
    lines = [
        f"  {name:12} {tree.score(heldout):.1%}"
        for name, tree in (trees | {"together": joint}).items()
    ]
    return "\n".join(["Accuracy on held-out patients from the whole region:", *lines])


def _linked(folder: Path) -> str:
    clinic, lab = folder / "linked-clinic.csv", folder / "linked-lab.csv"
    alone = DecisionTree(protocol="pooled", id_column="id", holdout=0.3, **_TREE).fit(clinic)
    joint = DecisionTree(id_column="id", holdout=0.3, **_TREE).fit([clinic, lab])
    before, after = (getattr(each.tree_.found.evaluation, "accuracy", 0) for each in (alone, joint))
    return (
        "3. Linked records, in a rehearsal\n\n"
        "A clinic knows its patients' age and diagnosis, and a laboratory their measurements.\n"
        "They match records by id, and neither learns which of its patients the other has.\n"
        f"Accuracy on held-out patients: the clinic alone {before:.1%}, together {after:.1%}."
    )
