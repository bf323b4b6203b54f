"""Keys, the consortium file, a site's options and its stored state."""

import os
import shutil
from pathlib import Path

import pytest

from tests.consortium.harness import command
from veilmine.consortium import connect
from veilmine.consortium.audit import AuditLog
from veilmine.consortium.holdings import Holding, Holdings
from veilmine.consortium.identity import load_identity, load_member
from veilmine.consortium.roster import Agreed, listen_address, load_consortium, load_membership
from veilmine.consortium.state import State
from veilmine.errors import InputError, RefusedError
from veilmine.options import Reading, RulesJob

INIT = ("init", "--url=wss://127.0.0.1:9", "--hub=hub.pub", "--site=a.pub", "--site=b.pub")
SAMPLE = Path(__file__).parent / "format-1"


@pytest.fixture(autouse=True)
def keys(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("hub", "a", "b", "c"):
        command("keygen", name)


def test_a_key_is_private_and_never_overwritten():
    assert os.name != "posix" or Path("a.key").stat().st_mode & 0o777 == 0o600
    assert "secret" not in Path("a.pub").read_text() + repr(load_identity("a.key"))
    with pytest.raises(InputError, match="exists already"):
        command("keygen", "a")
    with pytest.raises(InputError, match="cannot name a member"):
        command("keygen", "../a")


def test_a_default_consortium_and_its_fingerprint():
    printed, path = command(*INIT), Path("consortium.toml")
    consortium = load_consortium(path)
    policy = consortium.policy
    assert (policy.reveal, policy.min_rows, policy.protocols) == ("patterns", 5, ("shares",))
    assert consortium.fingerprint in printed
    path.write_bytes(b"\xef\xbb\xbf# mine\r\n" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_consortium(path).fingerprint == consortium.fingerprint
    assert consortium.fingerprint not in command("amend", "--min-rows=6")
    assert consortium.fingerprint in command("amend", "--min-rows=5")


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        ("--site=a.pub", "Two members are named a"),
        ("--site=hub.pub", "hub's operator must not run a site"),
        ("--site=c.key", "not a .pub file"),
        ("--url=https://example.org", "wss://HOST:PORT"),
        ("--protocols=pooled", "Choose the protocols"),
        ("--askers=d", "No site or analyst is named 'd'"),
        ("--box=c.pub", "A vault needs all of"),
        ("--cohort=age >= 18", "Write it like"),
    ],
)
def test_a_bad_consortium_is_not_written(more, reason):
    with pytest.raises(InputError, match=reason):
        command(*INIT, more)
    assert not Path("consortium.toml").exists()


def test_the_hubs_copy_has_the_same_fingerprint_and_no_label():
    Path("agreed.toml").write_text('items = ["insulin"]\nedges = {age = [18, 65.5]}\n')
    command(*INIT, "--cohort=adults=age >= 18")
    command("amend", "--agreed=agreed.toml")
    members, hubs = load_consortium("consortium.toml"), load_consortium("consortium.hub.toml")
    assert list(members.agreed.cohorts) == ["adults"]
    assert members.fingerprint == hubs.fingerprint
    assert members.agreed.declared.edges == {"age": (18, 65.5)}
    assert "insulin" not in Path("consortium.hub.toml").read_text()
    with pytest.raises(InputError, match="hub's copy"):
        load_membership("consortium.hub.toml", "a.key", "site")


@pytest.mark.parametrize(
    ("key", "reason"), [("c", "not in the consortium"), ("hub", "role of hub")]
)
def test_the_wrong_key(key, reason):
    command(*INIT)
    with pytest.raises(InputError, match=reason):
        connect("consortium.toml", f"{key}.key")


def test_bad_options_are_refused_before_connecting():
    command(*INIT)
    with pytest.raises(InputError, match="--min-count"):
        connect("consortium.toml", "a.key").run(RulesJob, {"min_support": 10, "min_confidence": 1})


def test_where_the_hub_listens():
    assert listen_address("wss://127.0.0.1:9", None) == ("127.0.0.1", 9)
    assert listen_address("wss://hub.example.org", None) == (None, 443)
    assert listen_address("wss://hub.example.org", "[::1]:8443") == ("::1", 8443)


def test_check_shows_what_could_leave():
    Path("map.csv").write_text("E11.9,diabetes\n")
    Path("t.csv").write_text("name,age,code\nAda,36,E119\nBob,41,J45\n")
    command(*INIT, "--map=map.csv")
    shown = command("site", "t.csv", "--key=a.key", "--check", "--forbid=Name", "--min-rows=9")
    for words in (
        "Offered columns: age, code",
        "Never used: name",
        "misses 50.0%",
        "than 9 pooled",
    ):
        assert words in shown
    with pytest.raises(InputError, match="Did you mean 'name'"):
        command("site", "t.csv", "--key=a.key", "--check", "--forbid=nmae")


def test_a_forbidden_column_of_a_matrix_is_no_item():
    Path("m.csv").write_text("hiv,flu\n1,1\n1,0\n0,1\n")
    holdings = Holdings("a", {"m": Holding("m.csv", Reading(layout="onehot"))}, Agreed(), ["HIV"])
    assert list(holdings.load("m", False).dataset.parts.each(lambda block: block.keys)) == [["flu"]]
    assert holdings.offer("m", table=True).columns == ("flu",)


@pytest.fixture
def log():
    log = AuditLog(State("a.key"), load_identity("a.key"))
    for runs in range(4):
        log.append("budget", runs=runs, used=0)
    return log


@pytest.mark.parametrize(
    "change",
    [
        lambda lines: [lines[0].replace(b'"runs":0', b'"runs":9'), *lines[1:]],
        lambda lines: lines[1:],
        lambda lines: lines[:2],
        lambda lines: [lines[1], lines[0], *lines[2:]],
        lambda lines: [*lines, lines[-1]],
        lambda lines: [*lines[:3], lines[3].replace(b'"runs":3', b'"runs":9')],
        lambda lines: [],
    ],
)
def test_a_changed_log_is_found_out(log, change):
    log.path.write_bytes(b"".join(change(log.path.read_bytes().splitlines(keepends=True))))
    with pytest.raises(InputError, match="is broken"):
        command("audit", "--key=a.key")


def test_a_line_cut_short_by_a_crash_is_finished(log):
    whole = log.path.read_bytes()
    log.path.write_bytes(whole[:-20])
    log.append("budget", runs=4, used=0)
    assert [entry.details["runs"] for entry in log.entries()] == [0, 1, 2, 3, 4]


def test_a_log_under_another_key_is_not_this_sites(log):
    shutil.copytree("a.state", "b.state")
    with pytest.raises(InputError, match="signed by another key"):
        command("audit", "--key=b.key")


def test_format_1_opens_and_a_newer_one_is_refused():
    shutil.copytree(SAMPLE, "old")
    Path("old/state").rename("old/north.state")
    key = "--key=old/north.secret"
    consortium, identity = load_membership("old/consortium.toml", "old/north.secret", "site")
    assert load_member("old/north.pub") == identity.member
    assert f"Serving consortium {consortium.fingerprint}" in command("audit", key)
    assert "predicts the column 'outcome'" in command("approve", key)
    assert "7 of 7 runs" in command("budget", key)
    for name, opening in [("consortium.toml", load_consortium), ("north.pub", load_member)]:
        path = Path("old", name)
        path.write_text(path.read_text().replace("format = 1", "format = 2\nnew = 1"))
        with pytest.raises(InputError, match="newer veilmine"):
            opening(path)


def checked(*words):
    Path("t.csv").write_text("age,sex,hiv,ward\n36,f,yes,a\n41,m,no,a\n70,f,no,b\n80,m,no,b\n")
    return command("site", *words, "--key=a.key", "--check")


def test_repeated_limits_add_up():
    command(*INIT, "--forbid=x", "--forbid=y,z")
    assert load_consortium("consortium.toml").agreed.forbid == ("x", "y", "z")
    limits = "--forbid=hiv", "--forbid=ward", "--where=age > 40 -- adults", "--where=sex = 'm'"
    shown = checked("t.csv", *limits)
    assert "Offered columns: age, sex\n" in shown and " 2 rows" in shown
    Path("own.toml").write_text('[data.t]\nsource = "t.csv"\nwhere = "age < 75"\n')
    assert " 1 row;" in checked("--config=own.toml", *limits)


def test_a_forbidden_column_does_not_leave_as_items_or_under_a_new_name():
    command(*INIT, "--forbid=hiv")
    assert "Offered columns: age, sex, ward\n" in checked("t.csv", "--rename=hiv=status")
    with pytest.raises(InputError, match="names the forbidden column 'hiv'"):
        checked("t.csv", "--layout=baskets")


def test_a_cohort_neither_stops_a_site_nor_uses_its_forbidden_column():
    command(*INIT, "--cohort=young=agee < 40", "--cohort=ill=HIV = 'yes'")
    shown = checked("t.csv", "--forbid=hiv")
    assert (
        "young: this cohort cannot be offered" in shown and "ill: this cohort is refused" in shown
    )
    command("amend", "--cohort=ill=status = 'yes'")
    assert "ill: this cohort is refused" in checked("t.csv", "--forbid=hiv", "--rename=hiv=status")
    agreed = load_consortium("consortium.toml").agreed
    with pytest.raises(RefusedError, match="cohort ill"):
        Holdings("a", {"t": Holding("t.csv", Reading())}, agreed, ["status"]).resolve("ill")
    command("amend", "--cohort=young=")
    assert list(load_consortium("consortium.toml").agreed.cohorts) == ["ill"]
