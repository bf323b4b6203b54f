import asyncio
import dataclasses
import socket
import ssl
from contextlib import asynccontextmanager

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from veilmine.errors import PeerError, RefusedError
from veilmine.net import endpoints, tls
from veilmine.net.endpoints import Admission, Challenge, Endpoint, Proof, dial, listen
from veilmine.net.messages import WIRE_VERSION, Message, decode, encode
from veilmine.net.wire import FRAME_LIMIT, LostError

SERVER, MEMBER, STRANGER = (Ed25519PrivateKey.generate() for _ in range(3))


class Blob(Message, frozen=True):
    data: bytes


@asynccontextmanager
async def echo_server(timeout=8.0, limit=FRAME_LIMIT):
    """Whatever a test does to it, an honest member must still be served afterwards."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = Endpoint(
        "The hub", f"wss://127.0.0.1:{port}", SERVER.public_key(), "f", timeout, limit
    )

    async def echo(name, wire):
        while True:
            await wire.send(Blob(name.encode() + (await wire.receive(Blob)).data))

    members = {MEMBER.public_key().public_bytes_raw(): "north"}
    async with listen(server, SERVER, ("127.0.0.1", port), members, echo):
        yield server, port
        async with dial(server, MEMBER) as wire:
            await wire.send(Blob(b"!"))
            assert (await wire.receive(Blob)).data == b"north!"


def synchronous(test):
    return lambda: asyncio.run(test())


async def refusal(server, key):
    with pytest.raises((RefusedError, PeerError)) as caught:
        async with dial(server, key):
            pass
    return str(caught.value)


@synchronous
async def test_a_long_message_travels_in_frames():
    async with echo_server(limit=8 * FRAME_LIMIT) as (server, _), dial(server, MEMBER) as wire:
        data = bytes(range(256)) * (5 * FRAME_LIMIT // 256)
        await wire.send(Blob(data))
        assert (await wire.receive(Blob)).data == b"north" + data


@synchronous
async def test_each_mismatch_names_the_party_and_the_mend():
    async with echo_server() as (server, _):
        assert "not a member's" in await refusal(server, STRANGER)
        other_file = dataclasses.replace(server, fingerprint="g")
        assert "north has another consortium file" in await refusal(other_file, MEMBER)
        other_hub = dataclasses.replace(server, key=STRANGER.public_key())
        assert "intercepts TLS" in await refusal(other_hub, MEMBER)


async def prove(server, version, nonce=None):
    async with connect(server.url, ssl=tls.client_context()) as raw:
        challenge = decode(await raw.recv(), Challenge, "hub")
        signature = MEMBER.sign(endpoints._statement(server, nonce or challenge.nonce))
        key = MEMBER.public_key().public_bytes_raw()
        await raw.send(encode(Proof(version, server.fingerprint, key, signature)))
        return decode(await raw.recv(), Admission, "hub").refusal


@synchronous
async def test_another_wire_version_and_a_replayed_proof_are_refused():
    async with echo_server() as (server, _):
        assert await prove(server, WIRE_VERSION) is None
        assert "north speaks wire version 99" in await prove(server, 99)
        assert "not a member's" in await prove(server, WIRE_VERSION, nonce=bytes(32))


@synchronous
async def test_oversized_messages_end_the_connection():
    async with echo_server() as (server, _):
        async with connect(server.url, ssl=tls.client_context()) as raw:
            await raw.recv()
            await raw.send(bytes(5000))
            with pytest.raises(ConnectionClosed, match="1009"):
                await raw.recv()
        with pytest.raises(LostError):
            async with dial(server, MEMBER) as wire:
                await wire.send(Blob(bytes(2 * FRAME_LIMIT)))
                await wire.receive(Blob)


@synchronous
async def test_a_handshake_that_never_ends_is_dropped_at_each_stage():
    async with echo_server(timeout=1) as (server, port):
        before_tls = await asyncio.open_connection("127.0.0.1", port)
        before_http = await asyncio.open_connection("127.0.0.1", port, ssl=tls.client_context())
        async with connect(server.url, ssl=tls.client_context()) as before_proof:
            await asyncio.wait_for(before_proof.wait_closed(), 20)
        for reader, writer in (before_tls, before_http):
            assert await asyncio.wait_for(reader.read(), 20) == b""
            writer.close()


@synchronous
async def test_older_tls_is_refused():
    async with echo_server() as (_, port):
        context = tls.client_context()
        context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1_2
        with pytest.raises(OSError):
            await asyncio.open_connection("127.0.0.1", port, ssl=context)


@synchronous
async def test_heartbeats_keep_an_idle_wire_open():
    async with echo_server(timeout=0.8) as (server, _), dial(server, MEMBER) as wire:
        await asyncio.sleep(2.4)
        await wire.send(Blob(b""))
        assert (await wire.receive(Blob)).data == b"north"
