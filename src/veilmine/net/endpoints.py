"""Dialling a pinned server, and admitting only members.

TLS proves the server's key to the member. The member then signs a fresh challenge together with
that key, so that no other server can pass the proof on.
"""

import asyncio
import logging
import secrets
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from websockets.asyncio.client import ClientConnection, connect
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import InvalidProxy, ProxyError, WebSocketException

from veilmine.errors import InputError, PartyError, PeerError, RefusedError
from veilmine.net import tls
from veilmine.net.messages import WIRE_VERSION, Message
from veilmine.net.wire import FRAME_LIMIT, Listening, LostError, Wire

log = logging.getLogger("veilmine")
_library_log = logging.getLogger("veilmine.websockets")
_library_log.disabled = True  # it prints tracebacks for what we report in a line

_STRANGER_LIMIT = 2**12
"""The longest message that is taken from a peer who has proved nothing yet."""
_SOCKET: dict[str, Any] = {
    "compression": None,
    "ping_interval": None,
    "close_timeout": 1,
    "write_limit": FRAME_LIMIT,
    "logger": _library_log,
}


class Challenge(Message, frozen=True):
    nonce: bytes


class Proof(Message, frozen=True):
    version: int
    fingerprint: str
    key: bytes
    signature: bytes


class Admission(Message, frozen=True):
    refusal: str | None = None


@dataclass(frozen=True)
class Endpoint:
    """A server as its members know it."""

    title: str
    """Such as `The hub`."""
    url: str
    key: Ed25519PublicKey
    fingerprint: str
    timeout: float
    limit: int = FRAME_LIMIT
    """The longest message, either way."""


def printable(text: str) -> str:
    """A peer's words, made safe for a terminal and for a line of a log."""
    return "".join(char if char.isprintable() else " " for char in text[: 2**16])


def _statement(server: Endpoint, nonce: bytes) -> bytes:
    return b"veilmine 1 admission\0" + server.key.public_bytes_raw() + nonce


@asynccontextmanager
async def dial(
    server: Endpoint, key: Ed25519PrivateKey, opening: Message | None = None
) -> AsyncIterator[Wire]:
    """A wire to the server, through `HTTPS_PROXY` if that is set. `LostError` is worth a retry.

    A short `opening` goes with the proof, which saves a round trip.
    """
    socket = await _open(server)
    wire = Wire(socket, server.title)
    try:
        async with wire.admitted(server.limit, server.timeout):
            challenge: Challenge = await wire.receive(Challenge)
            signature = key.sign(_statement(server, challenge.nonce))
            public = key.public_key().public_bytes_raw()
            await wire.send(Proof(WIRE_VERSION, server.fingerprint, public, signature))
            if opening is not None:
                await wire.send(opening)
            admission: Admission = await wire.receive(Admission)
            if admission.refusal is not None:
                raise RefusedError(f"{server.title} refused: {printable(admission.refusal)}")
            yield wire
    finally:
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(socket.close(), 1)
        finally:
            wire.drop()


async def _open(server: Endpoint) -> Listening:
    where = f"{server.title} at {server.url}"
    intercepted = (
        "If a proxy or firewall intercepts TLS, ask for this address to be exempt from inspection. "
        "Otherwise compare consortium fingerprints with its operator."
    )

    class Pinned(Listening, ClientConnection):
        async def handshake(self, *args: Any, **keywords: Any) -> None:
            if not tls.is_pinned(self.transport.get_extra_info("ssl_object"), server.key):
                raise PeerError(f"{where} did not show the consortium file's key. {intercepted}")
            await super().handshake(*args, **keywords)

    try:
        socket = await connect(
            server.url,
            ssl=tls.client_context(),
            create_connection=Pinned,
            open_timeout=server.timeout,
            max_size=(server.limit, FRAME_LIMIT),
            **_SOCKET,
        )
    except InvalidProxy as error:  # its own text would show the proxy's password
        raise InputError(f"Write HTTPS_PROXY as http://HOST:PORT: its {error.msg}.") from None
    except ProxyError as error:
        raise LostError(f"{where} cannot be reached: {error}. Check HTTPS_PROXY.") from None
    except ssl.SSLError as error:
        raise LostError(
            f"{where} did not complete TLS 1.3 ({error.reason}). {intercepted}"
        ) from None
    except (OSError, EOFError, WebSocketException) as error:
        raise LostError(
            f"{where} cannot be reached ({printable(str(error)) or 'no answer'}). "
            "Check that it is running, and that outbound connections to it are allowed."
        ) from None
    assert isinstance(socket, Pinned)
    return socket


class _Accepted(Listening, ServerConnection):
    pass


@asynccontextmanager
async def listen(
    server: Endpoint,
    key: Ed25519PrivateKey,
    address: tuple[str | None, int],
    members: Mapping[bytes, str],
    handle: Callable[[str, Wire], Awaitable[None]],
) -> AsyncIterator[None]:
    """Serves while the block runs. `members` gives names by raw Ed25519 public key.

    `handle(name, wire)` is called for each connection that proves itself a member's.
    """
    wires: set[Wire] = set()

    async def accept(socket: ServerConnection) -> None:
        assert isinstance(socket, _Accepted)
        wire = Wire(socket, f"A caller at {(socket.remote_address or '?')[0]}")
        wires.add(wire)
        try:
            name = await asyncio.wait_for(_admit(wire, server, members), server.timeout)
            wire.peer = f"Member {name}"
            async with wire.admitted(server.limit, server.timeout):
                await wire.send(Admission())
                await handle(name, wire)
        except TimeoutError:
            log.warning("%s did not finish its handshake.", wire.peer)
        except LostError:
            pass
        except (PartyError, RefusedError) as error:
            log.warning("%s", error)
        except Exception as error:
            log.error("%s met an internal error: %s.", wire.peer, type(error).__name__)
        finally:
            wires.remove(wire)

    try:
        listener = await serve(
            accept,
            *address,
            ssl=tls.server_context(key),
            create_connection=_Accepted,
            open_timeout=server.timeout,
            max_size=(_STRANGER_LIMIT, FRAME_LIMIT),
            server_header=None,
            **_SOCKET,
        )
    except OSError as error:
        raise InputError(
            f"Cannot listen on {address[0] or 'port'}:{address[1]}: {error.strerror}. "
            "Choose another address with --listen HOST:PORT."
        ) from None
    try:
        yield
    finally:
        listener.close()
        for wire in wires:
            wire.drop()
        with suppress(TimeoutError):  # a caller in mid-handshake is not worth waiting for
            await asyncio.wait_for(listener.wait_closed(), 1)


async def _admit(wire: Wire, server: Endpoint, members: Mapping[bytes, str]) -> str:
    nonce = secrets.token_bytes(32)
    await wire.send(Challenge(nonce))
    proof: Proof = await wire.receive(Proof)
    try:
        name = members[proof.key]
        signer = Ed25519PublicKey.from_public_bytes(proof.key)
        signer.verify(proof.signature, _statement(server, nonce))
    except (KeyError, InvalidSignature):
        refusal = "this key is not a member's. Have it added to everyone's consortium file."
    else:
        if proof.version != WIRE_VERSION:
            refusal = (
                f"{name} speaks wire version {proof.version}, not {WIRE_VERSION}. "
                "Install the same release of veilmine everywhere."
            )
        elif proof.fingerprint != server.fingerprint:
            refusal = (
                f"{name} has another consortium file. "
                f"Use the one whose fingerprint is {server.fingerprint}."
            )
        else:
            return name
    await wire.send(Admission(refusal))
    raise RefusedError(f"{wire.peer} was turned away: {refusal}")
