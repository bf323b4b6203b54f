"""Itemsets, rules and trees as users hold them, and their exports."""

from veilmine.results.base import Result
from veilmine.results.patterns import Itemsets, Rules
from veilmine.results.run import Run
from veilmine.results.stored import from_json, load
from veilmine.results.tree import Tree

__all__ = ["Itemsets", "Result", "Rules", "Run", "Tree", "from_json", "load"]
