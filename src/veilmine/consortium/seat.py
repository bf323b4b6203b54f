"""A site's standing: its keys, limits, data and state, and its judgement of a job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from veilmine.consortium.budget import Budget
from veilmine.consortium.holdings import Holding, Holdings
from veilmine.consortium.policy import check_asker, check_job, tightened
from veilmine.consortium.records import Records
from veilmine.consortium.roster import Agreed, load_membership
from veilmine.consortium.state import State
from veilmine.consortium.stored import StrPath
from veilmine.errors import RefusedError
from veilmine.labels import fold
from veilmine.options import AnyJob, TreeJob, decode_job
from veilmine.runs.schema import Schema, agree_columns


@dataclass(frozen=True)
class Settings:
    """What a site's operator has chosen."""

    consortium: StrPath
    key: StrPath
    holdings: Mapping[str, Holding]
    limits: Mapping[str, Any] = field(default_factory=dict)
    forbid: Sequence[str] = ()
    asks: bool = False
    runs: int | None = None


class Seat:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.consortium, self.identity = load_membership(settings.consortium, settings.key, "site")
        self.name = self.identity.name
        self.number = self.consortium.site_names.index(self.name)
        self.agreed = self.consortium.agreed or Agreed()
        self.policy = tightened(self.consortium.policy, settings.limits)
        self.holdings = Holdings(self.name, settings.holdings, self.agreed, settings.forbid)
        self.state = State(settings.key)
        self.budget = Budget(self.state, self.name)
        self.records = Records(self.state, self.identity)

    def check(self) -> None:
        """Finds the operator's own slips, before the site serves."""
        for asker in self.policy.askers:
            self.consortium.asker(asker)
        self.holdings.check()

    def judge(self, asker: str, text: bytes, schemas: Mapping[str, Schema]) -> AnyJob:
        """The job, if this site would take it now. It trusts neither the asker nor the hub."""
        check_asker(self.policy, asker, self.name)
        job = decode_job(text)
        if job.protocol == "vault":
            raise RefusedError(
                f"Site {self.name} refuses: --protocol vault does not run over the hub. "
                "A real vault has its own commands, under `veilmine vault`."
            )
        check_job(self.policy, job, self.name)
        self.budget.check()
        data = self.holdings.resolve(job.data)
        target = [job.target] if isinstance(job, TreeJob) else []
        offer = self.holdings.offer(data, bool(target))
        if job.linked and not offer.linked:
            raise RefusedError(
                f"Site {self.name} refuses: it takes no part in jobs on linked records. "
                "Its operator can opt in by naming its id column, with --id-column."
            )
        # A job that would fail on its columns does so here, where it costs nobody a run.
        ignored = set(map(fold, job.ignore))
        others = [column for schema in schemas.values() for column in schema.columns or ()]
        for column in target if job.linked else target + others:
            if self.holdings.forbids(column, data) and fold(column) not in ignored:
                mend = "Choose another --target." if column in target else "Add it to --ignore."
                raise RefusedError(
                    f"Site {self.name} refuses: the column {column!r} may never be used. {mend}"
                )
        if list(schemas) == self.consortium.site_names:
            agree_columns(schemas, job)
        return job
