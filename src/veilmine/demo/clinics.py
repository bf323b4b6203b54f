"""Seeded, synthetic files for three clinics and a laboratory. No real person is in them."""

import random
from collections.abc import Iterable
from math import exp
from pathlib import Path

from veilmine.errors import InputError
from veilmine.files import write_atomic

CLINICS = {"north": (68, 26), "south": (38, 27), "west": (52, 33)}
"""The mean age and body mass index of each clinic's patients."""
_COLUMNS = ("age", "bmi", "systolic", "smoker", "activity", "family_history", "diabetes")
_TREATED = {
    "hypertension": (0.30, "lisinopril"),
    "diabetes": (0.16, "metformin"),
    "asthma": (0.12, "salbutamol"),
    "atrial fibrillation": (0.11, "warfarin"),
    "thrush": (0.12, "fluconazole"),
    "back pain": (0.20, "ibuprofen"),
}


def _visit(dice: random.Random) -> list[str]:
    items = []
    for condition, (chance, drug) in _TREATED.items():
        if dice.random() < chance:
            items += [condition, drug] if dice.random() < 0.85 else [condition]
    if dice.random() < (0.85 if {"warfarin", "fluconazole"} <= set(items) else 0.004):
        items.append("bleeding")
    return items or ["check-up"]


def _patient(dice: random.Random, mean_age: int, mean_bmi: int) -> list[object]:
    age = min(max(round(dice.gauss(mean_age, 9)), 18), 95)
    bmi = round(dice.gauss(mean_bmi, 3.5), 1)
    systolic = round(dice.gauss(105 + age / 2, 12))
    smoker, family = dice.random() < 0.25, dice.random() < 0.35
    activity = dice.choice(["low", "moderate", "high"])
    risk = 2.2 * (age > 55) + 2.4 * (bmi > 30) + 2.0 * family + 1.4 * (activity == "low") - 3.1
    diabetes = dice.random() < 1 / (1 + exp(-2.5 * risk))
    yes = ("no", "yes")
    return [age, bmi, systolic, yes[smoker], activity, yes[family], yes[diabetes]]


def write_files(folder: Path) -> None:
    """Refuses to write over a file that holds anything else."""
    dice = random.Random(2013)
    files: dict[str, list[Iterable[object]]] = {}
    for clinic, means in CLINICS.items():
        files[f"{clinic}-visits"] = [_visit(dice) for _ in range(1500)]
        files[f"{clinic}-patients"] = [_COLUMNS, *(_patient(dice, *means) for _ in range(600))]
    everyone = [_patient(dice, *means) for means in list(CLINICS.values()) * 1500]
    files["heldout"] = [_COLUMNS, *everyone[:3000]]
    people: list[list[object]] = [
        ["id", *_COLUMNS],
        *([f"P{n:04}", *row] for n, row in enumerate(everyone[3000:])),
    ]
    files["linked-clinic"] = [[row[i] for i in (0, 1, 4, 7)] for row in people[:1400]]
    files["linked-lab"] = [[row[i] for i in (0, 2, 3, 5, 6)] for row in people[:1] + people[100:]]
    texts = {
        folder / f"{name}.csv": "".join(",".join(map(str, row)) + "\n" for row in rows).encode()
        for name, rows in files.items()
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, text in texts.items():
            if path.exists() and path.read_bytes() != text:
                raise InputError(f"{path} is not the demo's own file. Choose another --out.")
    except OSError as error:
        raise InputError(f"Cannot use {folder}: {error.strerror}. Choose another --out.") from error
    for path, text in texts.items():
        write_atomic(path, text)
