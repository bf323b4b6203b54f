"""Against a real server, which the tests start from the installed binaries."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

import pytest

from tests.data.canonical import cells, opened
from veilmine.errors import InputError

PASSWORD = "open-sesame"
QUERY = """
SELECT * FROM (VALUES (34, 22.50::numeric, 'Zürich', DATE '2024-01-02', true),
                      (51, NULL, '5%', NULL, false)) AS t (age, bmi, city, day, smoker)
WHERE city LIKE '%'
"""


@pytest.fixture(scope="module")
def server():
    """The server's host and port."""
    pytest.importorskip("psycopg")
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    if not found or os.name != "posix":
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # the server will not run as root
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(found).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run(
            "initdb", "-Uann", "-Ascram-sha-256", "--pwfile=password", "-EUTF8", "-N", "--no-locale"
        )
        run("pg_ctl", "start", "-llog", f"-o-h 127.0.0.1 -p {port} -k {folder}")
        try:
            yield f"127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "-mimmediate")


@pytest.mark.parametrize("kept_in", ["environment", "file", "python"])
def test_a_query(server, kept_in, monkeypatch, write):
    url = f"postgresql://ann@{server}/postgres"
    if kept_in == "environment":
        monkeypatch.setenv("PGPASSWORD", PASSWORD)
    elif kept_in == "file":
        path = write(f"*:*:*:ann:{PASSWORD}\n", "pgpass")
        path.chmod(0o600)
        monkeypatch.setenv("PGPASSFILE", str(path))
    else:
        url = url.replace("ann", f"ann:{PASSWORD}")
    assert cells(opened(url, query=QUERY)) == {
        "age": ["34", "51"],
        "bmi": ["22.5", None],
        "city": ["zürich", "5%"],
        "day": ["2024-01-02", None],
        "smoker": ["true", "false"],
    }


def test_a_query_cannot_write(server):
    with pytest.raises(InputError, match="read-only"):
        opened(f"postgres://ann:{PASSWORD}@{server}/postgres", query="CREATE TABLE t (a int)")


def test_a_password_on_the_command_line_is_refused(server, monkeypatch):
    url = f"postgresql://ann:{PASSWORD}@{server}/postgres"
    monkeypatch.setattr(sys, "argv", ["veilmine", "site", url])
    with pytest.raises(InputError, match=r"command line.*PGPASSWORD"):
        opened(url, query=QUERY)


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://ann:wrong-sesame@{}/postgres",
        "postgresql://ann:open-sesame@{}/absent",
        "postgresql://ann:open@sesame@{}/postgres",
        "postgresql://ann:sesame/open@{}/postgres",
        "postgresql://ann:%zzsesame@{}/postgres",
        "postgresql://ann@{}/postgres?password=sesame",
        "jdbc:postgresql://{}/postgres?password=sesame",
        "mysql://ann:sesame@{}/x",
        "host={} password=sesame",
    ],
)
def test_no_error_shows_the_password(server, form):
    with pytest.raises(InputError) as caught:
        opened(form.format(server), query=QUERY)
    assert "sesame" not in "".join(traceback.format_exception(caught.value))
