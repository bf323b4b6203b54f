"""What the cloud holds and hears, and what the box and the members refuse."""

import pickle
import time
from itertools import pairwise

import numpy as np
import pytest
from msgspec.structs import replace

from tests.vault.world import CLINIC_JOB, World, assert_same, box_key, job_of, leaked
from veilmine.consortium.identity import generate
from veilmine.crypto import elgamal
from veilmine.crypto.paillier import PrivateKey
from veilmine.errors import InputError, PeerError, RefusedError
from veilmine.net.messages import encode
from veilmine.options.policy import Policy
from veilmine.vault import calls, grants, opening, requests, seal
from veilmine.vault.forms import Signed, unpack
from veilmine.vault.grants import DAY, Grant, Proposal
from veilmine.vault.mine import in_process
from veilmine.vault.seal import Codes, Upload
from veilmine.vault.tokens import read_token


def flipped(data, at=-1):
    return data[:at] + bytes([data[at] ^ 1]) + data[at:][1:]


def files_in(folder):
    return b"".join(p.name.encode() + p.read_bytes() for p in folder.rglob("*") if p.is_file())


def cloud_view(clinics, folder):
    """All that the stores, the coordinator and the workers get, from a good job and a bad one."""

    def workers(rows):
        world.heard.append(pickle.dumps(rows))
        return in_process(rows)

    world = World(clinics, folder, workers=workers)
    world.tree(positive="hospitalised", categorical="postcode", **CLINIC_JOB)
    with pytest.raises(InputError, match="Did you mean 'outcome'"):
        world.tree(target="outcomes")
    return b"".join(world.heard) + files_in(folder)


def test_the_cloud_gets_no_label_id_or_column_name(clinics, tmp_path):
    assert leaked(cloud_view(clinics, tmp_path)) == []


def test_that_search_finds_them_when_the_cipher_is_taken_out(clinics, tmp_path, monkeypatch):
    monkeypatch.setattr(elgamal, "lock", lambda secret, plain: plain)
    monkeypatch.setattr(elgamal, "unlock", lambda secret, locked, what: locked)
    assert {b"patient", b"wheezing", encode(1000.125)[1:]} <= set(
        leaked(cloud_view(clinics, tmp_path))
    )


def test_two_uploads_of_one_table_share_no_ciphertext(clinics):
    owner, key = generate("north"), PrivateKey.from_bytes(box_key().paillier_secret)

    def sealed():
        signed, pieces = seal.seal(clinics["north"], "main", owner, key.public)
        parts = signed.claimed(Upload).parts
        blobs = [*pieces, *(part.c1 for part in parts), *(part.g_r for part in parts)]
        (keys,) = seal.keys_for_box(key, signed, [seal.COLUMNS])
        codes = seal.read_codes(keys.codes, pieces[2 * seal.COLUMNS + 1], 60)
        return {blob[at : at + 12] for blob in blobs for at in range(len(blob) - 11)}, codes

    (first, codes), (second, again) = sealed(), sealed()
    assert not first & second
    assert not np.array_equal(codes == codes[0], again == again[0])  # the rows are shuffled


def test_two_jobs_share_no_token_or_pseudonym(world):
    def seen():
        world.calls.clear()
        world.tree(**CLINIC_JOB)
        answers = [answer for _, answer in world.calls]
        columns = [a.column for a in answers if isinstance(a, calls.Combined) and a.column]
        tokens = [token for column in columns for token in (column.name, *column.labels)]
        return [part for t in tokens for part in (t.g_r, t.hidden_key, t.locked)], answers[1].rows

    (first, pseudonyms), (second, others) = seen(), seen()
    assert len(first) > 30 and len({*first, *second}) == 2 * len(first)
    assert pseudonyms != others


def test_the_box_gets_no_codes_by_row_and_the_coordinator_no_ignored_column(world):
    world.tree(ignore="postcode", **CLINIC_JOB)
    plan = world.calls[0][1]
    assert sorted(h.place for held in plan.columns for h in held if h.member == 0) == [2, 3]
    for call, _ in world.calls:
        if isinstance(call, calls.Combine):
            tuples = list(zip(*(codes.array(call.tuples) for codes in call.codes), strict=True))
            assert all(a < b for a, b in pairwise(tuples))


class Halt(Exception):
    pass


@pytest.fixture
def halted(world):
    """A granted job, mined as far as its last column. Gives its id and the calls so far."""

    def box(call):
        if isinstance(call, calls.Annotate):
            raise Halt
        return world.ask_box(call)

    job = world.granted(**CLINIC_JOB)
    with pytest.raises(Halt):
        world.coordinator.run(job, box)
    return job, [call for call, _ in world.calls]


def test_the_box_refuses_bad_grants(world, halted):
    admit = halted[1][0]
    *good, last = admit.grants
    key, granted = world.keys["west"], last.claimed(Grant)
    other = world.owners["west"].job(world.granted(target="symptom")).status
    longer = Signed.by(key, replace(granted, expires=granted.expires + DAY))
    rogue = replace(granted, share=elgamal.g_to(elgamal.exponent()))
    for why, changes in [
        ("west's grant is missing", {"grants": good}),
        ("west's grant is missing", {"grants": [*good, good[0]]}),
        ("expired", {"grants": [*good, grants.grant(key, admit.proposal, time.time() - 1)]}),
        ("altered", {"grants": [*good, replace(last, body=longer.body)]}),
        ("altered", {"grants": [*good, Signed.by(generate("west"), granted)]}),
        ("another job", {"grants": [*good, other.grants["west"]]}),
        ("another job", {"proposal": other.proposal}),
        ("did not prove", {"grants": [*good, Signed.by(key, rogue)]}),
        ("altered", {"proposal": replace(admit.proposal, body=flipped(admit.proposal.body))}),
        ("not the tables", {"uploads": admit.uploads[::-1]}),
        ("only once", {"grants": [*good, longer]}),
    ]:
        with pytest.raises((RefusedError, PeerError), match=why):
            world.box.answer(replace(admit, **changes))
        with pytest.raises(RefusedError, match="no granted job"):
            world.box.answer(halted[1][-1])


def test_grants_expire(world, halted):
    job, (admit, *_, combine) = halted
    world.ahead = 15 * DAY
    for call in (combine, admit):
        with pytest.raises(RefusedError, match="expired"):
            world.box.answer(call)
    assert world.coordinator.ready() == []
    assert "grant expired" in str(world.owners["north"].job(job).failure)


def test_nothing_is_combined_twice_even_after_a_restart(world, halted, clinic_tree):
    job, (admit, *_, combine) = halted
    answer = world.calls[-1][1]
    world.restart()
    world.box.answer(admit)
    with pytest.raises(RefusedError, match="only once"):
        world.box.answer(replace(combine, kept=Codes.of(np.ones(combine.tuples, int))))
    assert world.box.answer(combine) == answer

    assert_same(world.finish(job), clinic_tree)
    with pytest.raises(RefusedError, match="no granted job"):
        world.box.answer(combine)
    world.restart()
    with pytest.raises(RefusedError, match="used up"):
        world.box.answer(admit)


def test_the_box_and_each_member_hold_a_job_to_the_policy(clinics):
    world = World(clinics)
    lax, job = world.owners["north"], world.propose(**CLINIC_JOB)
    strict = Policy(protocols=("vault",))
    world.agreement = type(world.agreement)(**vars(world.agreement) | {"policy": strict})
    south = type(lax)(world.keys["south"], world.agreement, world.owners["south"]._send)
    with pytest.raises(RefusedError, match="south refuses: --reveal exact"):
        south.grant(south.job(job))
    for owner in world.owners.values():
        owner.grant(owner.job(job))
    world.box = type(world.box)(box_key(), world.agreement)
    with pytest.raises(RefusedError, match="box refuses: --reveal exact"):
        world.finish(job)


def test_the_box_cannot_be_told_another_job_than_the_members(world, clinics):
    north = world.owners["north"]
    sources = north.sources([("north", "main"), ("south", "main")])
    shown, meant = (
        grants.propose(north.me, world.agreement, sources, job_of(clinics, target=target))
        for target in ("outcome", "symptom")
    )
    proposal = shown.claimed(Proposal)
    terms = proposal.terms | {"box": meant.claimed(Proposal).terms["box"]}
    with pytest.raises(RefusedError, match="not the one that was proposed"):
        grants.read_terms(replace(proposal, terms=terms), box_key())


def test_the_tree_needs_every_members_share(world, clinic_tree):
    job = world.granted(**CLINIC_JOB)
    world.coordinator.run(job, world.ask_box)
    assert world.open(job, ["north", "south", "north"]) is None

    mined = world.coordinator.reply("north", requests.FetchTree(job))
    tree = unpack(mined.tree, opening.SealedTree, "")
    status = world.owners["north"].job(job).status
    shares = {
        name: opening.partials(
            tree,
            grants.share_secret(key, status.proposal.hash, status.grants[name].claimed(Grant).salt),
        )
        for name, key in world.keys.items()
    }
    assert opening.open_tree(tree, shares, "exact")[0].root == clinic_tree.found.root
    for absent in shares:
        for token, *held in zip(
            tree.tokens, *(shares[n] for n in shares if n != absent), strict=True
        ):
            with pytest.raises(PeerError, match="does not open"):
                read_token(token, held)

    # With the job over, the cloud has had no share in the clear, and the box has no secret left.
    assert_same(world.open(job), clinic_tree)
    everything = b"".join(world.heard) + files_in(world.folder)
    assert not any(element in everything for held in shares.values() for element in held)
    for outsider in (generate("north"), box_key()):
        with pytest.raises(PeerError, match="another key"):
            outsider.unseal("vault partial decryption", mined.partials["south"])
    assert world.box._ledgers[job].secret is None


def test_only_the_trees_own_tokens_are_opened(world):
    tree = world.tree(max_depth=1, ignore="symptom", **CLINIC_JOB)
    (feature,) = tree.found.features
    assert (feature.name, feature.edges) == ("dosage", [tree.found.root.threshold])
    mined = world.coordinator.reply("north", requests.FetchTree(tree.run.job_id))
    # The notes, the target and its two classes, and one column with one edge.
    assert len(unpack(mined.tree, opening.SealedTree, "").tokens) == 6


def test_an_altered_or_borrowed_part_is_detected(world, halted):
    job, (admit, *_) = halted
    key = PrivateKey.from_bytes(box_key().paillier_secret)
    upload = admit.uploads[0].claimed(Upload)
    first, second, *rest = upload.parts
    (c1,) = key.public.read_ciphertexts(first.c1, 1)
    shifted = key.public.write_ciphertexts(key.public.add([c1], key.public.encrypt([2**256])))
    for owner, parts in [
        ("south", upload.parts),
        ("north", [second, first, *rest]),
        ("north", [replace(first, c1=shifted), second, *rest]),
    ]:
        with pytest.raises(RefusedError, match="was altered"):
            seal.keys_for_box(key, Signed.by(world.keys[owner], replace(upload, parts=parts)), [0])

    def tampering(call):
        if isinstance(call, calls.Match):
            call = replace(call, ids=[flipped(call.ids[0], 5), *call.ids[1:]])
        return world.box.answer(call)

    world.coordinator.run(job, tampering)
    assert "it was altered" in str(world.owners["south"].job(job).failure)


def test_an_owner_acts_only_for_itself(world):
    signed = world.owners["north"].tables().own[0]
    (source,) = world.owners["south"].sources([("north", "main")])
    job = world.propose(**CLINIC_JOB)
    granted = world.owners["north"].job(job).status.grants["north"]
    for request in (
        requests.Fetch(source, signed.claimed(Upload).pieces[0]),
        requests.Begin(signed, True),
        requests.Give(job, granted),
        requests.FetchTree(job),
    ):
        with pytest.raises(RefusedError):
            world.coordinator.reply("south", request)
    with pytest.raises(RefusedError, match="proposer is among them"):
        world.owners["south"].propose([source], job_of(world.tables, target="symptom"))


def test_declining_or_replacing_ends_a_job(world, clinics):
    declined, outdated = world.granted(**CLINIC_JOB), world.propose(**CLINIC_JOB)
    world.owners["west"].decline(declined)
    world.owners["north"].upload(clinics["north"], replace=True)
    south = world.owners["south"]
    assert world.coordinator.ready() == []
    for job, why in ((declined, "west declined"), (outdated, "north has since replaced")):
        with pytest.raises(RefusedError, match=why):
            south.grant(south.job(job))


def test_a_job_declined_while_it_waits_its_turn_never_reaches_the_box(world):
    job = world.granted(**CLINIC_JOB)
    assert world.coordinator.ready() == [job]
    world.owners["west"].decline(job)
    world.coordinator.run(job, world.ask_box)
    assert world.calls == []


def test_a_table_deleted_during_the_mining_leaves_no_tree(world):
    def box(call):
        if isinstance(call, calls.Annotate):
            world.owners["west"].delete("main")
        return world.ask_box(call)

    job = world.granted(**CLINIC_JOB)
    world.coordinator.run(job, box)
    assert "west has since replaced or deleted" in str(world.owners["north"].job(job).failure)


def test_tables_with_ids_are_never_mined_apart(world):
    with pytest.raises(RefusedError, match="several times"):
        world.propose(linked=False, target="outcome")
