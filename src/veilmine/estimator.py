"""A decision tree with scikit-learn's conventions. It does not need scikit-learn."""

import os
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
import polars as pl

from veilmine.api import run
from veilmine.arrays import Array
from veilmine.data.cells import cell_key
from veilmine.data.readers import read_frame, understand
from veilmine.data.readers.memory import column_of
from veilmine.errors import InputError, did_you_mean
from veilmine.labels import fold
from veilmine.options import Reading, TreeJob, build
from veilmine.options.reading import MEANING
from veilmine.results import Tree

if TYPE_CHECKING:
    import pandas as pd

_OPTIONS = (*TreeJob.__struct_fields__, *Reading.__struct_fields__, "wait")


class DecisionTree:
    """The ID3 tree that pooling the sites' tables would give. Options are those of `veilmine tree`.

    After `fit`, `tree_` is the result, and `classes_` and `feature_names_in_` are arrays.
    """

    tree_: Tree
    classes_: Array
    feature_names_in_: Array
    n_features_in_: int

    def __init__(self, **options: Any) -> None:
        vars(self).update(dict.fromkeys(_OPTIONS))
        self.set_params(**options)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _OPTIONS}

    def set_params(self, **options: Any) -> Self:
        for name in options.keys() - set(_OPTIONS):
            raise InputError(f"There is no option {name!r}.{did_you_mean(name, _OPTIONS)}")
        vars(self).update(options)
        return self

    def fit(self, sites: Any, target: Any = None, **options: Any) -> Self:
        """`target` names a column. With one frame for `sites`, it may hold the classes instead."""
        if target is not None and not isinstance(target, str):
            sites, classes = read_frame(sites, Reading()), _column(target)
            # A column of that name is a feature, unless it is these very classes.
            while any(fold(c.name) == fold(classes.name) and not _same(c, classes) for c in sites):
                classes = classes.alias(f"{classes.name}_")
            sites, target = _with_column(sites, classes), classes.name
        named = {} if target is None else {"target": target}
        options = self.get_params() | named | options
        self.tree_ = cast(Tree, run(sites, TreeJob, options))
        self._reading = build(Reading, {name: options[name] for name in MEANING if options[name]})
        self._classes = _typed_classes(self.tree_, sites)
        self.classes_ = np.sort(self._classes)  # scikit-learn's scores assume this order
        self.feature_names_in_ = np.array([f.name for f in self.tree_.found.features], object)
        self.n_features_in_ = len(self.feature_names_in_)
        return self

    def predict(self, frame: Any) -> Array:
        numbers = self._fitted().class_numbers(self._understood(frame))
        return self._classes.take(numbers)

    def predict_proba(self, frame: Any) -> Array:
        """A column for each of `classes_`."""
        shares = self._fitted().predict_proba(self._understood(frame))
        return shares[:, np.argsort(self._classes)]

    def score(self, frame: Any, target: Any = None) -> float:
        """The accuracy on a table, whose classes are in the tree's target column or in `target`."""
        tree = self._fitted()
        if isinstance(target, str):
            target = read_frame(frame, Reading())[target]
        frame = self._understood(frame)
        if target is not None:
            classes = self._understood(_column(target).to_frame(tree.target))
            frame = _with_column(read_frame(frame, Reading()), classes.to_series())
        return tree.evaluate(frame).accuracy or 0.0

    def save(self, path: str | os.PathLike[str]) -> None:
        self._fitted().save(path)

    def to_pandas(self) -> "pd.DataFrame":
        return self._fitted().to_pandas()

    def _fitted(self) -> Tree:
        if "tree_" not in vars(self):
            raise InputError("This DecisionTree has no tree yet. Call fit first.")
        return self.tree_

    def _understood(self, frame: Any) -> Any:
        """With the names, groups, dates and numbers that training gave its own cells."""
        if self._reading == Reading():
            return frame
        return understand(frame, self._reading, self.tree_.columns)[1]

    def __repr__(self) -> str:
        given = (f"{k}={value!r}" for k, value in self.get_params().items() if value is not None)
        return f"DecisionTree({', '.join(given)})"

    def __str__(self) -> str:
        return str(self.tree_) if "tree_" in vars(self) else repr(self)

    def _repr_html_(self) -> str | None:
        return self.tree_._repr_html_() if "tree_" in vars(self) else None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())


def _column(values: Any) -> pl.Series:
    name = str(getattr(values, "name", None) or "target")
    if isinstance(values, pl.Series):
        return values.alias(name)
    array = np.asarray(values).ravel()
    if array.dtype.kind not in "biuf":
        array = np.array(array.tolist()) if set(map(type, array)) == {int} else array.tolist()
    return column_of(name, array)


def _same(one: pl.Series, other: pl.Series) -> bool:
    return one.to_list() == other.to_list()


def _with_column(table: pl.DataFrame, classes: pl.Series) -> pl.DataFrame:
    if len(classes) != len(table):
        raise InputError(f"There are {len(table):,} rows but {len(classes):,} classes. Align them.")
    twins = (name for name in table.columns if fold(name) == fold(classes.name))
    return table.drop(twins).with_columns(classes)


def _typed_classes(tree: Tree, sites: Any) -> Array:
    """Labels are text; but whoever fits on a frame of numbers or booleans expects those back."""
    first = sites[0] if isinstance(sites, list | tuple) else sites
    columns = getattr(first, "columns", ())
    column = next((name for name in columns if fold(str(name)) == fold(tree.target)), None)
    kind = "O" if column is None else np.asarray(first[column][:1]).dtype.kind
    keys = list(map(fold, tree.classes))
    if kind == "b" and set(keys) <= {"true", "false", "0", "1"}:
        return np.isin(keys, ["true", "1"])
    if kind in "iuf":
        numbers = pl.Series(keys).cast(pl.Float64 if kind == "f" else pl.Int64, strict=False)
        if not numbers.has_nulls():
            return numbers.to_numpy()
    # With the caller's own spaces and letter case, or its scorers would see only mistakes.
    given = [] if column is None else first[column].unique()
    own = {cell_key(value): value for value in given if isinstance(value, str)}
    return np.array([own.get(cell_key(name), name) for name in tree.classes], object)
