"""Association rules and decision trees across sites that may not share their records."""

__version__ = "0.1.0"
