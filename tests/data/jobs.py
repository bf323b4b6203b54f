"""Small whole jobs, for showing that where the rows are kept does not change a result."""

import json

import numpy as np
import polars as pl

from veilmine import api
from veilmine.options import RulesJob, TreeJob

RULES = {"min_support": 0.08, "min_confidence": 0.5}
JOBS = {
    "tree": (TreeJob, "a.parquet", {"target": "ill", "max_depth": 3}),
    "tree from text": (TreeJob, "a.csv", {"target": "ill", "max_depth": 2}),
    "rules from a table": (RulesJob, "a.parquet", RULES),
    "rules from baskets": (RulesJob, "a.dat", RULES),
}


def mined(name, folder, **options):
    """The result for one file, dealt to two sites."""
    rng = np.random.default_rng(3)
    age, ward = rng.integers(18, 90, 600), rng.choice(["east", " east ", "west", "?"], 600)
    ill = rng.random(600) < (age > 50) * 0.5 + (ward == "west") * 0.4
    frame = pl.DataFrame({"age": age, "ward": ward, "ill": ill})
    frame.write_parquet(folder / "a.parquet")
    frame.write_csv(folder / "a.csv")
    rows = (np.flatnonzero(rng.random(7) < 0.55) for _ in range(600))
    (folder / "a.dat").write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))

    job, file, settings = JOBS[name]
    hooks = {"progress": options.pop("progress")} if "progress" in options else {}
    result = api.run([folder / file], job, settings | options, hands=2, **hooks)
    result.save(folder / "result.json")
    content = json.loads((folder / "result.json").read_text())
    found = content.get("rules") or content["root"]["branches"]
    assert len(found) > 1
    return content.get("root", found)
