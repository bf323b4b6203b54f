"""Every option, declared once. The command line, Python and the wire all take these types.

Nothing here imports NumPy, so that `--help` is quick.
"""

from veilmine.options.job import (
    MERGE_RULES,
    REVEALS,
    ROW_LIMIT,
    AnyJob,
    ItemsetsJob,
    Job,
    PatternsJob,
    Reveal,
    RulesJob,
    TreeJob,
    decode_job,
    encode_job,
)
from veilmine.options.reading import Declared, Reading
from veilmine.options.values import build, flag

__all__ = [
    "MERGE_RULES",
    "REVEALS",
    "ROW_LIMIT",
    "AnyJob",
    "Declared",
    "ItemsetsJob",
    "Job",
    "PatternsJob",
    "Reading",
    "Reveal",
    "RulesJob",
    "TreeJob",
    "build",
    "decode_job",
    "encode_job",
    "flag",
]
