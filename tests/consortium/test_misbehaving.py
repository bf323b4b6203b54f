"""Our own hub, sites and analyst, changed to break the rules."""

import os
import secrets

import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from msgspec.structs import replace

from tests.consortium.harness import (
    ITEMS,
    NAMES,
    RULES,
    TREE,
    analyst,
    command,
    files_of,
    in_process,
    rehearsed,
    same,
)
from veilmine.consortium import letters, running
from veilmine.consortium.helping import Helping
from veilmine.consortium.identity import load_identity
from veilmine.consortium.line import Line
from veilmine.errors import PartyError, PeerError, RefusedError
from veilmine.net.messages import decode, encode
from veilmine.net.session import Hello
from veilmine.net.streams import CHUNK_BYTES, Chunk
from veilmine.net.wire import Wire
from veilmine.options import RulesJob, TreeJob, build, encode_job

HEADER = 5


@pytest.fixture
def parties(files, tmp_path):
    """After each test, with everyone honest again, the next job must succeed."""
    with in_process(tmp_path, files) as parties:
        with pytest.MonkeyPatch.context() as parties.patch:
            yield parties
        assert same(analyst(parties).run(RulesJob, RULES), rehearsed(files, RulesJob, RULES))


def tamper(parties, change):
    """`change` is given north's frames to south so far: a key, and then sealed ones."""
    honest, frames = Helping.route, []

    def route(self, sender, chunk):
        if (sender, chunk.party) != (0, 1):
            return honest(self, sender, chunk)
        frames.append(bytes(chunk.data))
        for frame in change(frames):
            honest(self, sender, replace(chunk, data=memoryview(frame)))

    parties.patch.setattr(Helping, "route", route)


def swapped_key(frames):
    if len(frames) > 1:
        return frames[-1:]
    hello = decode(frames[0][HEADER:], Hello, "north")
    own = X25519PrivateKey.generate().public_key().public_bytes_raw()
    return [frames[0][:HEADER] + encode(replace(hello, ephemeral=own))]


def altered(frames):
    return [frames[1][:-1] + bytes([frames[1][-1] ^ 1])] if len(frames) == 2 else frames[-1:]


def replayed(frames):
    return frames[-1:] * (1 + (len(frames) == 2))


def reordered(frames):
    return {2: [], 3: frames[:0:-1]}.get(len(frames), frames[-1:])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (swapped_key, "north did not sign this job's key"),
        (altered, "north's message was altered"),
        (replayed, "north's message was altered, replayed"),
        (reordered, "north's message was altered, replayed or reordered"),
    ],
)
def test_a_hub_that_tampers(parties, change, reason):
    tamper(parties, change)
    with pytest.raises(PartyError, match=reason):
        analyst(parties).run(RulesJob, RULES)


def test_a_replayed_proposal_starts_nothing(parties):
    honest, sent = Line.send, []

    async def send(self, site, call):
        sent.append(call)
        return await honest(self, site, call)

    parties.patch.setattr(Line, "send", send)
    connection = analyst(parties)
    connection.run(RulesJob, RULES)
    proposal = next(call for call in sent if isinstance(call, letters.Proposal))
    reports = connection._on_line(lambda line: line.ask(line.everyone, proposal, letters.Report), 0)
    assert {report.stage for report in reports} == {"done"}
    assert "24 of 25" in command("budget", *files_of(parties, "north"))


def test_a_letter_cannot_be_forged_or_passed_on(parties):
    consortium = analyst(parties).consortium
    hub, north, south, me = (
        load_identity(parties.folder / f"{name}.key") for name in ("hub", *NAMES[:2], "analyst")
    )
    request = letters.Request(os.urandom(32), 0, letters.Survey())
    box = letters.seal_request(consortium, me, 0, request)
    assert letters.open_request(consortium, north, box) == ("analyst", request)
    for forged in (
        letters.seal_request(consortium, hub, 1, request),
        letters.seal_request(consortium, replace(hub, name="analyst"), 1, request),
        south.member.seal("letter", north.unseal("letter", box)),
        box,
    ):
        with pytest.raises(PeerError):
            letters.open_request(consortium, south, forged)


def test_sites_that_were_told_different_jobs_agree_no_key(parties):
    honest = Line.send

    async def send(self, site, call):
        if site == 1 and isinstance(call, letters.Proposal):
            call = replace(call, text=call.text.replace(b"73/1000", b"74/1000"))
        return await honest(self, site, call)

    parties.patch.setattr(Line, "send", send)
    with pytest.raises(PartyError, match="did not sign this job's key"):
        analyst(parties).run(RulesJob, RULES)
    assert all("25 of 25" in command("budget", *files_of(parties, name)) for name in NAMES)


def test_a_job_put_to_only_some_sites_never_runs(parties):
    job = build(RulesJob, RULES | {"reveal": "patterns", "min_rows": 5})
    proposal = letters.Proposal(secrets.token_hex(8), encode_job(job), {}, False)
    connection = analyst(parties)
    connection.run(RulesJob, RULES, dry_run=True)
    connection._on_line(lambda line: line.ask([0, 1], proposal, letters.Report), 0)
    connection.run(RulesJob, RULES)
    assert {each.job: each.stage for each in connection.jobs()}[proposal.job] == "queued"


def test_an_analyst_cannot_skip_the_limits_by_its_own_text(parties):
    connection = analyst(parties)
    connection.run(RulesJob, RULES, dry_run=True)
    for text in (encode_job(build(RulesJob, RULES)), b'{"task":"records"}', b"\xff"):
        proposal = letters.Proposal(secrets.token_hex(8), text, {}, False)
        reports = connection._on_line(lambda line, p=proposal: line.ask([0], p, letters.Report), 0)
        assert reports[0].stage == "refused"
    assert "a malformed job" in command("audit", *files_of(parties, "north"))


def test_a_site_that_signs_another_result_is_named(parties):
    honest = running.run_site

    def lying(session, *arguments, **keywords):
        result = honest(session, *arguments, **keywords)
        result.run.notes += ["trust me"] * (session.me == 2)
        return result

    parties.patch.setattr(running, "run_site", lying)
    with pytest.raises(PeerError, match="west did not sign this result"):
        analyst(parties).run(RulesJob, RULES)


def test_a_site_that_ignores_its_credit_is_dropped(parties):
    honest = running.run_site

    def flooding(session, *arguments, **keywords):
        link = session.channel._link
        for _ in range(100 * (session.me == 1)):
            chunk = Chunk(link.job, 3, False, memoryview(bytes(CHUNK_BYTES)))
            parties.loop.call_soon_threadsafe(link._outbox.put, chunk)
        return honest(session, *arguments, **keywords) if session.me == 1 else link.receive(1)

    parties.patch.setattr(running, "run_site", flooding)
    with pytest.raises(PartyError, match="south sent more than the hub had room for"):
        analyst(parties).run(RulesJob, RULES)


def test_messages_far_larger_than_the_hubs_queues(parties):
    honest, size = running.run_site, 20 * 2**20

    def chatty(session, *arguments, **keywords):
        link, me = session.channel._link, session.me
        link.send((me + 1) % 3, bytes([me]) * size)  # all send before any reads
        assert link.receive((me - 1) % 3) == bytes([(me - 1) % 3]) * size
        return honest(session, *arguments, **keywords)

    parties.patch.setattr(running, "run_site", chatty)
    assert analyst(parties).run(RulesJob, RULES).run.signatures


def recorded(parties):
    """Every message of every wire, which is all that the hub handles."""
    honest, recording = Wire.send_encoded, []

    async def send(self, data):
        recording.append(bytes(data))
        await honest(self, data)

    parties.patch.setattr(Wire, "send_encoded", send)
    analyst(parties).run(RulesJob, RULES | {"consequent": "insulin"})
    analyst(parties).run(TreeJob, TREE)
    command("status", *files_of(parties, "analyst"))
    with pytest.raises(RefusedError):
        analyst(parties).run(TreeJob, TREE | {"reveal": "exact"})
    return b"".join(recording)


SECRETS = (*ITEMS, "systolic", "smoking", "outcome", "relapsed", "patients", "73/1000", "31/100")


def test_the_hub_handles_no_label_column_threshold_or_result(parties):
    recording = recorded(parties)
    assert b"Letter" in recording
    assert [word for word in (*SECRETS, "antecedent") if word.encode() in recording] == []


def test_that_recording_would_show_them_without_the_seals(parties):
    parties.patch.setattr(letters, "seal", lambda key, purpose, data: data)
    parties.patch.setattr(letters, "unseal", lambda key, purpose, box: box)
    parties.patch.setattr(letters.Identity, "unseal", lambda self, purpose, box: box)
    recording = recorded(parties)
    assert all(word.encode() in recording for word in ("insulin", "systolic", "73/1000"))


def test_every_job_has_fresh_keys_a_retry_too(parties):
    hellos = []

    def spy(frames):
        hellos.extend(frame for frame in frames[-1:] if b"Hello" in frame)
        return altered(frames)

    tamper(parties, spy)
    with pytest.raises(PartyError):
        analyst(parties).run(RulesJob, RULES)
    for _ in range(2):
        analyst(parties).run(RulesJob, RULES)
    assert len({decode(frame[HEADER:], Hello, "north").ephemeral for frame in hellos}) == 3
