"""Primitives, with no input or output."""
