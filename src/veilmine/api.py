"""Mining from Python. Options are keywords with the command line's names."""

import logging
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, cast

from veilmine.data.dataset import Dataset
from veilmine.data.readers import deal, read, site_name
from veilmine.errors import InputError
from veilmine.mining.survey import silent
from veilmine.options import AnyJob, ItemsetsJob, Reading, RulesJob, TreeJob, build, flag
from veilmine.results import Itemsets, Result, Rules
from veilmine.runs.rehearsal import SITE_LIMIT, rehearse

if TYPE_CHECKING:
    from veilmine.consortium.analyst import Connection

_log = logging.getLogger("veilmine")


def frequent_itemsets(sites: Any, min_support: Any = None, **options: Any) -> Itemsets:
    """The itemsets that pooling the sites' baskets would give.

    `sites` is a list with one entry a site (a path, a frame or a list of baskets), which makes a
    rehearsal; or `veilmine.connect(consortium, key)`, which asks the real sites.
    """
    return cast(Itemsets, run(sites, ItemsetsJob, {"min_support": min_support, **options}))


def association_rules(
    sites: Any, min_support: Any = None, min_confidence: Any = None, **options: Any
) -> Rules:
    """The rules that pooling the sites' baskets would give. `sites` is as for itemsets."""
    thresholds = {"min_support": min_support, "min_confidence": min_confidence}
    return cast(Rules, run(sites, RulesJob, thresholds | options))


def run(
    sites: Any,
    job_type: type[AnyJob],
    options: Mapping[str, Any],
    *,
    hands: int | None = None,
    progress: Callable[[str], None] = silent,
    tell: Callable[[str], None] = _log.info,
) -> Result | None:
    """Any job. A lone source is dealt out to `hands` sites. Only a dry run has no result."""
    given = {name: value for name, value in options.items() if value is not None}
    reading = {name: given.pop(name) for name in Reading.__struct_fields__ if name in given}
    sending = {name: given.pop(name) for name in ("wait", "dry_run") if name in given}
    if reading.get("id_column"):
        given["linked"] = True
    if hasattr(type(sites), "run"):
        if unsendable := reading.keys() - {"id_column"}:
            raise InputError(
                f"{flag(min(unsendable))} is for a rehearsal, or for a site's own `veilmine site` "
                "command. To mine an agreed cohort or data set, use --data."
            )
        return cast("Connection", sites).run(job_type, given, progress=progress, **sending)
    job = build(job_type, given)
    if sending.get("dry_run") or job.data is not None:
        raise InputError("--dry-run and --data are for a real consortium. Give --consortium.")
    sources = list(sites) if isinstance(sites, list | tuple) else [sites]
    datasets = _read(sources, build(Reading, reading), job, hands, progress, tell)
    if job.protocol == "vault":
        from veilmine.vault import rehearsal

        return rehearsal.rehearse(
            cast(Any, datasets), cast(TreeJob, job), progress=progress, tell=tell
        )
    return rehearse(datasets, job, progress=progress, tell=tell)


def _read(
    sources: list[Any],
    reading: Reading,
    job: AnyJob,
    hands: int | None,
    progress: Callable[[str], None],
    tell: Callable[[str], None],
) -> dict[str, Dataset]:
    if not 1 <= len(sources) <= SITE_LIMIT:
        raise InputError(
            f"Give from 1 to {SITE_LIMIT} sites, not {len(sources):,}: a list with one entry a "
            "site, such as [path, path] or [baskets, baskets]."
        )
    if hands is not None and len(sources) not in (1, hands):
        raise InputError("--sites deals out a single FILE. With several, each is one site.")
    datasets: dict[str, Dataset] = {}
    for index, source in enumerate(sources):
        name = site_name(source, index)
        while name in datasets:
            name += f" {index + 1}"
        progress(f"reading {name}")
        datasets[name] = read(source, reading, table=isinstance(job, TreeJob), unused=job.ignore)
        tell(f"{name}: {datasets[name].summary}")
    if len(sources) > 1:
        return datasets
    return {f"site {n + 1}": hand for n, hand in enumerate(deal(datasets[name], hands or 3))}
