"""veilmine beside its peers: one Markdown table a section.

Public files are found through VEILMINE_DATA. The status is 1 if a run fails or answers differ.
"""

import argparse
import os
import platform
import re
import subprocess
import sys
import time
import traceback
from importlib import import_module
from importlib.metadata import distributions
from pathlib import Path

from benchmarks.settings import Settings
from benchmarks.table import Table

SECTIONS = "itemsets", "rules", "reveal", "trees", "commands", "sign", "network", "linked", "files"
PROGRAMS = "papers", "vault"
"""Sections that are commands of their own. They have no quick form."""
_PACKAGES = "veilmine numpy polars pandas mlxtend pyfim efficient-apriori scikit-learn mpyc"


def _machine(settings: Settings) -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    found = [each for name in _PACKAGES.split() for each in distributions(name=name)]
    if settings.spu_python:
        folders = settings.spu_python.parent.parent.glob("lib/*/site-packages")
        found += distributions(name="spu", path=list(map(str, folders)))
    return (
        f"{models[0] if models else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory / 2**30:.0f} GiB; Python {platform.python_version()}, "
        f"{', '.join(f'{each.name} {each.version}' for each in found)}. "
        "Unless a row says otherwise, "
        "veilmine runs `shares`, with three sites and the helper all on this machine. "
        "Peak memory includes Python and the input."
    )


def _path(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"there is no {text}")
    return Path(text).absolute()  # resolved, an environment's Python would leave its environment


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    names = ", ".join(SECTIONS + PROGRAMS)
    add("sections", nargs="*", metavar="SECTION", help=f"{names}; scale runs only when named")
    add("--quick", action="store_true", help="smaller work; the targets are for the full size")
    add("--only", default="", metavar="TEXT", help="just the cases with this in their name")
    add("--chart", type=Path, metavar="PATH", help="write the headline chart, as SVG")
    add("--mpyc-demos", type=_path, metavar="DIR", help="the demos folder of MPyC's source")
    add("--spu-python", type=_path, metavar="PATH", help="a Python that has spu")
    add("--peers-python", type=_path, metavar="PATH", help="a Python that has sf-heu")
    return parser


def _run(name: str, settings: Settings) -> Table:
    table = Table()
    print(f"\n## {name.capitalize()}\n", flush=True)
    if name in PROGRAMS:
        heu = [f"--peers-python={settings.peers_python}"] * bool(settings.peers_python)
        words = [sys.executable, "-m", f"benchmarks.{name}", *(heu if name == "papers" else ())]
        if status := subprocess.run(words, check=False).returncode:
            table.faults.append(f"{name}: exit status {status}")
    else:
        try:
            section = import_module(f"benchmarks.{name}")
            print(section.__doc__.strip(), end="\n\n", flush=True)
            section.run(table, settings)
        except Exception as error:  # the other sections are still worth having
            traceback.print_exc()
            table.faults.append(f"{name}: {error!r}")
    return table


def main() -> None:
    parser = _parser()
    options = vars(parser.parse_intermixed_args())
    names, chart = options.pop("sections"), options.pop("chart")
    for name in set(names) - {*SECTIONS, *PROGRAMS, "scale"}:
        parser.error(f"there is no section {name!r}")
    settings = Settings(**options)
    os.environ["PYTHONHASHSEED"] = "0"  # answers from different processes are compared by hash
    print(_machine(settings))
    tables = []
    for name in names or SECTIONS + (() if settings.quick or settings.only else PROGRAMS):
        start = time.perf_counter()
        tables.append(_run(name, settings))
        print(f"({name} took {time.perf_counter() - start:.0f} s)", file=sys.stderr)
    if chart:
        from benchmarks.chart import draw

        chart.write_text(draw([row for table in tables for row in table.headlines]), "utf-8")
    if faults := [fault for table in tables for fault in table.faults]:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
