import pytest

from veilmine.errors import PartyError, PeerError
from veilmine.net.streams import CHUNK_BYTES, Chunk, Inbox, chunks


def inbox():
    return Inbox(["Site north"], lambda chunk: None, lambda: None)


@pytest.mark.parametrize("size", [0, 1, CHUNK_BYTES, CHUNK_BYTES + 1, 3 * CHUNK_BYTES])
def test_frames_come_back_whole_and_apart(size):
    box, frame = inbox(), (bytes(range(251)) * (size // 251 + 1))[:size]
    for chunk in [*chunks("j", 0, frame), *chunks("j", 0, b"next")]:
        box.put(chunk)
    assert (box.receive(0), box.receive(0)) == (frame, b"next")


def test_an_endless_frame_is_refused():
    box = inbox()
    for _ in range(2000):
        box.put(Chunk("j", 0, False, memoryview(b"")))
    with pytest.raises(PeerError, match="north sent a message over the size limit"):
        box.receive(0)


def test_nobody_waits_for_a_party_that_has_finished_or_a_job_that_has_failed():
    box = inbox()
    box.close(0)
    with pytest.raises(PeerError, match="north finished early"):
        box.receive(0)
    box.put(Chunk("j", 0, True, memoryview(b"late")))
    box.fail(PartyError("stopped"))
    with pytest.raises(PartyError, match="stopped"):
        box.receive(0)
