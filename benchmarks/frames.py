"""Tables to grow trees on: public files, and seeded shapes unlike them."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.settings import public

TARGET = "class"
_ADULT = [
    *("age", "workclass", "fnlwgt", "education", "education-num", "marital-status", "occupation"),
    *("relationship", "race", "sex", "capital-gain", "capital-loss", "hours-per-week"),
    *("native-country", TARGET),
]


def numbers(rows: int, seed: int = 0, columns: int = 10, classes: int = 2) -> pd.DataFrame:
    """Numeric columns on several scales. The class is a noisy, curved function of six of them."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((columns, rows))
    score = x[0] + x[1] * (x[2] > 0.3) + np.abs(x[3]) + np.sin(2 * x[4]) / 2 + x[5] / 3 - 0.8
    score += rng.standard_normal(rows) / classes
    frame = pd.DataFrame({f"x{n}": (x[n] + n % 3) * 10 ** (n % 4) for n in range(columns)})
    frame[TARGET] = np.digitize(score, np.linspace(-3, 3, classes + 1)[1:-1])
    return frame


def categories(rows: int, seed: int = 0) -> pd.DataFrame:
    """A column of 1,000 categories, each of which sways the class, beside four numeric ones."""
    rng = np.random.default_rng(seed)
    frame, codes = (
        numbers(rows, seed, columns=6).iloc[:, [0, 1, 2, 3, -1]],
        rng.integers(1000, size=rows),
    )
    swayed = rng.random(rows) < 0.5
    return frame.assign(
        code=np.char.add("c", codes.astype(str)),
        **{TARGET: np.where(swayed, codes % 2, frame[TARGET])},
    )


def grades(rows: int, seed: int = 0) -> pd.DataFrame:
    """Five columns of four categories each."""
    frame = numbers(rows, seed, columns=6).drop(columns="x5")
    for column in frame.columns.drop(TARGET):
        frame[column] = pd.qcut(frame[column], 4, labels=list("abcd")).astype(str)
    return frame


def adult(name: str = "adult.data") -> pd.DataFrame:
    frame = pd.read_csv(public(f"tables/{name}"), names=_ADULT, skipinitialspace=True, comment="|")
    return frame.assign(**{TARGET: frame[TARGET].str.rstrip(".")})


def dealt(frame: pd.DataFrame) -> list[pd.DataFrame]:
    return [frame.iloc[site::3].reset_index(drop=True).copy() for site in range(3)]


class Study(NamedTuple):
    """A table, and the options of its tree. Only a seeded table has a number of `rows`."""

    name: str
    rows: int | None = None
    max_depth: int = 6
    min_rows: int = 1

    def __str__(self) -> str:
        rows = f"{self.rows:,} rows, " if self.rows else ""
        return f"{self.name}, {rows}depth {self.max_depth}"

    @property
    def options(self) -> dict[str, Any]:
        named = {"categorical": ["code"]} if self.name == "1,000 categories" else {}
        return {"target": TARGET, "max_depth": self.max_depth, "min_rows": self.min_rows, **named}

    def frames(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The rows to learn from, and the held-out ones."""
        if self.name == "adult":
            return adult(), adult("adult-test.csv")
        if self.name == "bank-full":
            frame = pd.read_csv(public("tables/bank-full.csv"), sep=";")
            frame, held = frame.rename(columns={"y": TARGET}), frame.index % 5 == 0
            return frame[~held], frame[held]
        make, shape = {
            "10 columns": (numbers, {}),
            "200 columns": (numbers, {"columns": 200}),
            "26 classes": (numbers, {"classes": 26}),
            "1,000 categories": (categories, {}),
            "5 columns of grades": (grades, {}),
        }[self.name]
        return make(self.rows, 0, **shape), make(min(self.rows, 100_000), 1, **shape)
