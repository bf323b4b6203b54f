"""What the command line asked for."""

import os
from dataclasses import dataclass
from pathlib import Path

from benchmarks.table import Table


def public(name: str) -> Path:
    return Path(os.environ["VEILMINE_DATA"], name).resolve()


@dataclass(frozen=True)
class Settings:
    quick: bool
    only: str
    mpyc_demos: Path | None
    spu_python: Path | None
    peers_python: Path | None

    def rows(self, full: int) -> int:
        return full // 10 if self.quick else full

    def wants(self, table: Table, work: str, *, public: bool = False) -> bool:
        """Is this case to run? One that lacks its public file is reported as skipped."""
        if self.only.lower() not in work.lower():
            return False
        if public and not os.environ.get("VEILMINE_DATA"):
            table.skip(work, "VEILMINE_DATA")
            return False
        return True
