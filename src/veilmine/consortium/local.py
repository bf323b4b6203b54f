"""A whole consortium on this machine, as separate processes on loopback: for demos and tests."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from veilmine.consortium.founding import draft
from veilmine.consortium.identity import generate, save_identity
from veilmine.consortium.roster import save_consortium
from veilmine.consortium.stored import StrPath
from veilmine.errors import PartyError
from veilmine.files import write_atomic

Source = StrPath | Mapping[str, Any]
"""A file, or `{"source": FILE, "layout": "table", ...}` with the options for reading it."""
_START_SECONDS = 120


class Servers:
    """The hub's and the sites' processes. Each logs to NAME.log in the folder."""

    def __init__(self, folder: Path, port: int) -> None:
        self.folder = folder
        self.port = port
        self.arguments: dict[str, list[str]] = {}
        self.environments: dict[str, Mapping[str, str]] = {}
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._log_starts: dict[str, int] = {}

    def start(self, *names: str) -> None:
        for name in names:
            with (self.folder / f"{name}.log").open("ab") as log:
                self._log_starts[name] = log.tell()
                self.processes[name] = subprocess.Popen(
                    [sys.executable, "-m", "veilmine", *self.arguments[name]],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    env={**os.environ, **self.environments.get(name, {})},
                )

    def log(self, name: str) -> str:
        """Since the last start."""
        data = (self.folder / f"{name}.log").read_bytes()
        return data[self._log_starts[name] :].decode(errors="replace")

    def wait(self, *names: str) -> None:
        """Until the hub is listening, and each site has reached it."""
        deadline = time.monotonic() + _START_SECONDS
        for name in names:
            while ("is listening" if name == "hub" else "Connected") not in self.log(name):
                if self.processes[name].poll() is not None or time.monotonic() > deadline:
                    raise PartyError(f"{name} did not start: {self.log(name).strip()}")
                time.sleep(0.02)

    def stop(self, *names: str) -> None:
        processes = [self.processes.pop(name) for name in names or list(self.processes)]
        for process in processes:
            process.terminate()
        for process in processes:
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


class Local(NamedTuple):
    consortium: Path
    key: Path
    """The analyst's."""


@contextmanager
def local_consortium(
    folder: StrPath, files_by_site: Mapping[str, Any], **options: Any
) -> Iterator[Local]:
    """Yields the two paths that `connect` takes. The arguments are those of `local_servers`."""
    with local_servers(folder, files_by_site, **options) as servers:
        yield Local(servers.folder / "consortium.toml", servers.folder / "analyst.key")


@contextmanager
def local_servers(
    folder: StrPath,
    files_by_site: Mapping[str, StrPath | Mapping[str, Source]],
    *,
    site_options: Sequence[str] | Mapping[str, Sequence[str]] = (),
    budget: int = 10**6,
    start: bool = True,
    **agreement: Any,
) -> Iterator[Servers]:
    """Makes keys and a consortium file in `folder`, and runs a hub and the sites.

    Each site has one file, or several by name. `site_options` are more arguments of `veilmine
    site`, for all or by site. `agreement` has the options of `veilmine init`, such as `reveal`,
    `min_rows` and `protocols`.
    """
    folder = Path(folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        servers = Servers(folder, probe.getsockname()[1])
    hub, analyst, *sites = (
        save_identity(generate(name), folder)[1] for name in ("hub", "analyst", *files_by_site)
    )
    address, path = f"127.0.0.1:{servers.port}", folder / "consortium.toml"
    consortium = draft(url=f"wss://{address}", hub=hub, site=sites, analyst=[analyst], **agreement)
    for_hub = save_consortium(consortium, path)
    servers.arguments["hub"] = ["hub", f"--consortium={for_hub}", f"--key={folder / 'hub.key'}"]
    for name, files in files_by_site.items():
        more = site_options.get(name, ()) if isinstance(site_options, Mapping) else site_options
        servers.arguments[name] = [
            "site",
            _configure(folder / f"{name}.toml", files)
            if isinstance(files, Mapping)
            else str(files),
            *(f"--consortium={path}", f"--key={folder / name}.key", f"--budget={budget}", *more),
        ]
    with ExitStack() as stack:
        stack.enter_context(_without_proxy(address))
        stack.callback(servers.stop)
        if start:
            servers.start(*servers.arguments)
            servers.wait(*servers.arguments)
        yield servers


def _configure(path: Path, files: Mapping[str, Source]) -> str:
    data = {
        name: source if isinstance(source, Mapping) else {"source": source}
        for name, source in files.items()
    }
    write_atomic(path, msgspec.toml.encode({"data": data}, enc_hook=os.fspath))
    return f"--config={path}"


@contextmanager
def _without_proxy(address: str) -> Iterator[None]:
    """A company's proxy cannot reach this machine's loopback."""
    before = os.environ.get("no_proxy")
    os.environ["no_proxy"] = f"{before or os.environ.get('NO_PROXY', '')},{address}"
    try:
        yield
    finally:
        del os.environ["no_proxy"]
        os.environ.update({} if before is None else {"no_proxy": before})
