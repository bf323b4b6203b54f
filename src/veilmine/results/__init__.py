"""Itemsets, rules and trees as users hold them, and their exports."""
