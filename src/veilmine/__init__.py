"""Association rules and decision trees across sites that may not share their records."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from veilmine.errors import InputError, PartyError, RefusedError, VeilmineError

if TYPE_CHECKING:
    from veilmine.api import association_rules, frequent_itemsets
    from veilmine.consortium import connect
    from veilmine.estimator import DecisionTree
    from veilmine.results import Itemsets, Rules, Tree, load

__version__ = "0.1.0"
__all__ = [
    "DecisionTree",
    "InputError",
    "Itemsets",
    "PartyError",
    "RefusedError",
    "Rules",
    "Tree",
    "VeilmineError",
    "association_rules",
    "connect",
    "frequent_itemsets",
    "load",
]

_HOMES = {
    "association_rules": "api",
    "frequent_itemsets": "api",
    "DecisionTree": "estimator",
    "connect": "consortium",
    **dict.fromkeys(["Itemsets", "Rules", "Tree", "load"], "results"),
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the command line starts without NumPy."""
    if name not in _HOMES:
        raise AttributeError(f"module 'veilmine' has no attribute {name!r}")
    return getattr(import_module(f"veilmine.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
