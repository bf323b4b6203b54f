"""Asking a consortium: what `veilmine.connect` gives."""

import asyncio
import math
import secrets
import time
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from veilmine.consortium.following import Following, raise_failure
from veilmine.consortium.letters import (
    TEXT_LIMIT,
    Cancel,
    Inquiry,
    Listed,
    Listing,
    ListJobs,
    Proposal,
    Report,
    Survey,
    Terms,
    Watch,
)
from veilmine.consortium.line import Line, Progress, open_line
from veilmine.consortium.policy import strictest, two_digits
from veilmine.consortium.records import check_job_id
from veilmine.consortium.roster import load_membership
from veilmine.consortium.stored import StrPath
from veilmine.errors import InputError, PartyError, RefusedError, VeilmineError
from veilmine.mining.survey import silent
from veilmine.net import loops
from veilmine.net.wire import LostError
from veilmine.options import REVEALS, AnyJob, TreeJob, build, encode_job
from veilmine.options.policy import Policy
from veilmine.results import Result
from veilmine.runs.schema import Schema

T = TypeVar("T")


class Connection:
    """A member's way to the sites. Each call dials the hub afresh, so it never goes stale."""

    def __init__(self, consortium: StrPath, key: StrPath) -> None:
        self.consortium, self._identity = load_membership(consortium, key, "analyst", "site")
        self.fingerprint = self.consortium.fingerprint

    def __repr__(self) -> str:
        return f"<Connection of {self._identity.name} to consortium {self.fingerprint}>"

    def run(
        self,
        job_type: type[AnyJob],
        keywords: Mapping[str, Any],
        *,
        wait: float = 60.0,
        dry_run: bool = False,
        progress: Progress = silent,
    ) -> Result | None:
        """The job's result. With `dry_run`, None if every site would take it, at no cost.

        Ctrl-C cancels the job everywhere. If the connection is lost instead, the job goes on.
        """
        given = {name: value for name, value in keywords.items() if value is not None}
        asked = build(job_type, given)
        if len(encode_job(asked)) > TEXT_LIMIT - 2**8:
            raise RefusedError(f"A job's options may take {TEXT_LIMIT:,} bytes. Name fewer labels.")
        progress = _without_repeats(progress)
        return loops.run(self._run(asked, given, _deadline(wait), dry_run, progress))

    async def _run(
        self,
        asked: AnyJob,
        given: dict[str, Any],
        deadline: float,
        dry_run: bool,
        progress: Progress,
    ) -> Result | None:
        following, why = None, ""
        try:
            async with open_line(self.consortium, self._identity, deadline, progress) as line:
                await line.gather(deadline, progress)
                inquiry = Inquiry(asked.data, isinstance(asked, TreeJob))
                terms = await line.ask(line.everyone, inquiry, Terms)
                allowed = strictest([self.consortium.policy, *(each.policy for each in terms)])
                job, why = filled(type(asked), given, allowed)
                patient = any(each.asks for each in terms)
                proposal = Proposal(
                    secrets.token_hex(8),
                    encode_job(job),
                    _schemas(line.names, terms),
                    patient,
                    dry_run,
                )
                if dry_run:
                    raise_failure(await line.ask(line.everyone, proposal, Report))
                    return None
                following = Following(proposal.job, progress, patient)
                return await _own(following, line, proposal)
        except RefusedError as error:
            if why and "--reveal" in str(error):
                raise RefusedError(f"{error} {why}") from None
            raise
        except LostError as error:
            if following is None:
                raise
            lost = error
        while following.can_wait:
            with suppress(LostError):
                async with open_line(self.consortium, self._identity, math.inf, progress) as line:
                    return await _own(following, line, Watch(following.job))
        raise PartyError(f"{lost} If the job went on, `veilmine jobs {following.job}` fetches it.")

    def result(self, job: str, *, wait: float = 60.0, progress: Progress = silent) -> Result:
        """An earlier job's result, at no cost. If it has yet to finish, this waits for it."""
        following = Following(check_job_id(job), _without_repeats(progress))

        async def fetch(line: Line) -> Result:
            await line.gather(deadline, progress)
            return await following.follow(line, Watch(job))

        return self._on_line(fetch, deadline := _deadline(wait))

    def cancel(self, job: str, *, wait: float = 5.0) -> str:
        """Cancels a job unless it has ended, and gives its stage."""
        call = Cancel(check_job_id(job))
        reports = self._on_line(lambda line: _ask_online(line, call, Report), _deadline(wait))
        return reports[0].stage

    def jobs(self, *, wait: float = 5.0) -> list[Listed]:
        """This member's latest jobs, oldest first, each at its least advanced site."""
        listings = self._on_line(
            lambda line: _ask_online(line, ListJobs(), Listing), _deadline(wait)
        )
        order = ("refused", "cancelled", "failed", "waiting", "running", "queued", "done")
        entries = [entry for listing in listings for entry in listing.jobs]
        entries.sort(key=lambda entry: order.index(entry.stage), reverse=True)
        return sorted({entry.job: entry for entry in entries}.values(), key=lambda e: e.time)

    def status(self, *, wait: float = 5.0) -> dict[str, Terms | str]:
        """Each site's terms, or else why they are not known."""

        async def survey(line: Line) -> dict[str, Terms | str]:
            tickets = {site: await line.send(site, Survey()) for site in line.online}
            found: dict[str, Terms | str] = dict.fromkeys(line.names, "offline")
            for site, ticket in tickets.items():
                try:
                    (found[line.names[site]],) = await line.answers([ticket], Terms)
                except LostError:
                    raise
                except VeilmineError as error:
                    found[line.names[site]] = str(error)
            return found

        return self._on_line(survey, _deadline(wait))

    def _on_line(self, work: Callable[[Line], Coroutine[Any, Any, T]], deadline: float) -> T:
        async def main() -> T:
            async with open_line(self.consortium, self._identity, deadline, silent) as line:
                return await work(line)

        return loops.run(main())


async def _own(following: Following, line: Line, opening: Proposal | Watch) -> Result:
    """Follows a job, and leaves nothing behind at the sites if it is refused or interrupted."""
    try:
        if isinstance(opening, Watch):
            await line.gather(math.inf, silent)
        return await following.follow(line, opening)
    except LostError:
        raise
    except (Exception, asyncio.CancelledError):
        await following.cancel(line)
        raise


async def _ask_online(line: Line, call: Cancel | ListJobs, expected: type[T]) -> list[T]:
    if not line.online:
        raise PartyError("No site is online, and it is the sites that keep the jobs.")
    return await line.ask(sorted(line.online), call, expected)


def _deadline(wait: float) -> float:
    if not wait >= 0:
        raise InputError(f"--wait cannot be {wait}. Give a number of seconds.")
    return time.monotonic() + wait


def _without_repeats(progress: Progress) -> Progress:
    last = None

    def tell(step: str) -> None:
        nonlocal last
        if step != last:
            progress(last := step)

    return tell


def filled(job_type: type[AnyJob], given: dict[str, Any], allowed: Policy) -> tuple[AnyJob, str]:
    """The job, with the most that is allowed for whatever was not given.

    Where an option needs a higher level, the job asks for that, and the text says why. It is for
    the sites to refuse, and to log it.
    """
    why = ""
    for level in REVEALS[REVEALS.index(allowed.reveal) :]:
        limits = {"reveal": level, "min_rows": allowed.min_rows, "max_rows": allowed.max_rows}
        try:
            job = build(job_type, limits | given)
            break
        except InputError as error:
            if level == "exact":
                raise
            why = why or str(error)
    changes = {}
    if job.reveal != "exact" and "min_rows" not in given:
        changes["min_rows"] = int(two_digits(job.min_rows, "up"))
    if getattr(job, "max_results", 0) > allowed.max_results and "max_results" not in given:
        changes["max_results"] = int(two_digits(allowed.max_results))
    return msgspec.structs.replace(job, **changes), why


def _schemas(names: Sequence[str], terms: Sequence[Terms]) -> dict[str, Schema]:
    return {
        name: Schema(list(offer.columns) if offer.kind == "table" else None, offer.linked)
        for name, each in zip(names, terms, strict=True)
        for offer in each.offers.values()
    }
