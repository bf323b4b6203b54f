import logging
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.consortium.harness import (
    NAMES,
    RULES,
    TREE,
    analyst,
    command,
    files_of,
    in_process,
    rehearsed,
    same,
    until,
    write_data,
)
from veilmine.consortium import running
from veilmine.errors import InputError, PartyError, RefusedError
from veilmine.net.session import Sealed
from veilmine.options import ItemsetsJob, RulesJob, TreeJob


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    """A default consortium, where two sites are stricter still."""
    folder = tmp_path_factory.mktemp("strict")
    files = write_data(folder)
    settings = {
        "south": {"limits": {"min_rows": 8, "askers": "analyst,north", "reveal": "exact"}},
        "west": {"forbid": ["Postcode"]},
    }
    with in_process(folder, files, settings) as parties:
        yield parties, files


def budgets(parties):
    return [command("budget", *files_of(parties, name)) for name in NAMES]


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize(
    ("job_type", "keywords", "reason"),
    [
        (
            RulesJob,
            {"reveal": "exact"},
            "north refuses: --reveal exact .* at most --reveal patterns",
        ),
        (RulesJob, {"min_rows": 5}, "south refuses: it needs --min-rows 8"),
        (RulesJob, {"protocol": "paillier"}, "north refuses.*hub also sees the pooled counts"),
        (RulesJob, {"protocol": "fdm"}, "north refuses.*first site sees their pooled counts"),
        (RulesJob, {"protocol": "pooled"}, "north refuses.*rehearsals only"),
        (TreeJob, {"protocol": "vault"}, "north refuses.*not run over the hub"),
        (RulesJob, {"min_lift": 2}, "north refuses.*--min-lift needs --reveal exact"),
        (TreeJob, {"holdout": 0.2}, "north refuses.*--holdout needs --reveal rounded"),
        (RulesJob, {"min_support": "0.0731"}, "north refuses.*two significant digits.*0.073"),
        (RulesJob, {"max_rows": 299}, "north refuses.*--max-rows may have two"),
        (RulesJob, {"max_results": 10**7}, "north refuses.*--max-results up to"),
        (RulesJob, {"linked": True}, "north refuses.*linked records"),
        (TreeJob, {}, "west refuses: the column 'postcode' may never be used. Add it to --ignore"),
        (TreeJob, {"target": "POSTCODE"}, "west refuses.*another --target"),
    ],
)
def test_a_refusal_names_site_and_reason_and_is_free(strict, job_type, keywords, reason, dry_run):
    parties, _ = strict
    before = budgets(parties)
    keywords = (RULES if job_type is RulesJob else TREE) | keywords
    with pytest.raises(RefusedError, match=reason):
        analyst(parties).run(job_type, keywords, dry_run=dry_run)
    assert budgets(parties) == before
    assert {job.stage for job in analyst(parties).jobs()} <= {"refused", "done"}


@pytest.mark.parametrize(
    ("keywords", "reason"),
    [
        ({"target": "outcom", "ignore": "postcode"}, "Did you mean 'outcome'"),
        ({"data": "patient"}, "north has no data set 'patient'. Did you mean 'patients'"),
        ({"data": None}, "north has several data sets"),
        ({"data": "visits"}, "north holds 'visits' as baskets"),
    ],
)
def test_a_slip_costs_no_run(strict, keywords, reason):
    parties, _ = strict
    before = budgets(parties)
    with pytest.raises(InputError, match=reason):
        analyst(parties).run(TreeJob, TREE | keywords)
    assert budgets(parties) == before


def test_a_job_gets_the_most_that_every_site_allows(strict):
    parties, files = strict
    keywords, before = TREE | {"ignore": "postcode"}, budgets(parties)
    assert analyst(parties).run(TreeJob, keywords, dry_run=True) is None
    assert budgets(parties) == before
    result = analyst(parties, "north").run(TreeJob, keywords)
    assert (result.run.reveal, result.run.min_rows) == ("patterns", 8)
    assert same(result, rehearsed(files, TreeJob, keywords, min_rows=8))
    with pytest.raises(InputError, match=r"no job .* of yours"):
        analyst(parties).result(result.run.job_id)


def test_who_may_ask(strict):
    with pytest.raises(RefusedError, match="south refuses: it takes no job from west"):
        analyst(strict[0], "west").run(RulesJob, RULES)


def test_status_shows_what_all_offer(strict):
    parties, _ = strict
    until(lambda: "offline" not in analyst(parties).status().values())
    shown = command("status", *files_of(parties, "analyst"))
    assert "All sites allow: reveal patterns; min rows 8; protocols shares" in shown
    assert "patients: table; columns systolic, smoking, outcome\n" in shown
    assert "visits: baskets" in shown
    assert "postcode" not in shown


def test_jobs_sent_at_once_queue(strict):
    parties, files = strict
    jobs = [RULES | {"min_support": f"0.0{digit}"} for digit in range(3, 8)]
    with ThreadPoolExecutor(5) as pool:
        results = list(pool.map(lambda job: analyst(parties).run(RulesJob, job), jobs))
    for job, result in zip(jobs, results, strict=True):
        assert same(result, rehearsed(files, RulesJob, job, min_rows=8))


def test_the_budget_survives_a_restart(files, tmp_path):
    with in_process(tmp_path, files, {"west": {"runs": 1}}) as parties:
        job = analyst(parties).run(RulesJob, RULES).run.job_id
        parties.site("west", runs=1)
        with pytest.raises(RefusedError, match="west refuses: its budget"):
            analyst(parties).run(RulesJob, RULES)
        assert analyst(parties).result(job).run.job_id == job
        assert "2 of 2" in command("budget", *files_of(parties, "west"), "--renew", "--runs=2")
        analyst(parties).run(RulesJob, RULES)
        assert [text.split(" has ")[1][:8] for text in budgets(parties)] == [
            "23 of 25",
            "23 of 25",
            "1 of 2 r",
        ]


def test_a_waiting_job_holds_up_no_other_and_outlasts_restarts(files, tmp_path):
    with (
        in_process(tmp_path, files, {"west": {"asks": True}}) as parties,
        ThreadPoolExecutor(3) as pool,
    ):
        west, jobs = files_of(parties, "west"), []

        def ask(job_type, keywords):
            steps = []
            future = pool.submit(analyst(parties).run, job_type, keywords, progress=steps.append)
            jobs.append(until(lambda: [s for s in steps if "approval at west" in s])[0].split()[1])
            return future

        first, second, third = ask(TreeJob, TREE), ask(RulesJob, RULES), ask(RulesJob, RULES)
        try:
            shown = command("approve", *west)
            assert "predicts the column 'outcome'" in shown
            assert "in at least 7.3% of all sites' rows" in shown
            command("approve", jobs[1], *west)
            assert same(second.result(60), rehearsed(files, RulesJob, RULES))
            command("approve", jobs[2], "--decline", *west)
            with pytest.raises(RefusedError, match="west refuses: its operator declined"):
                third.result(60)
            parties.stop("hub")
            parties.site("north")
            parties.hub()
            assert not first.done()
        finally:
            command("approve", jobs[0], *west)
        assert same(first.result(60), rehearsed(files, TreeJob, TREE))


def test_no_error_carries_data_out(files, tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    with in_process(tmp_path, files) as parties:
        analyst(parties).run(RulesJob, RULES, dry_run=True)
        files["south"]["patients"]["source"].write_text("Ada,never,Ax,well\nBob,daily,Bx,ill\n")
        with pytest.raises(InputError, match="south cannot use its data") as caught:
            analyst(parties).run(TreeJob, TREE)
        assert "Ada" not in str(caught.value) + command("status", *files_of(parties, "analyst"))
        assert "Seen only here" in command("audit", *files_of(parties, "south"))

        def crash(session, *_, **__):
            raise KeyError("Ada Lovelace")

        monkeypatch.setattr(running, "run_site", crash)
        with pytest.raises(PartyError, match="internal error: KeyError") as caught:
            analyst(parties).run(RulesJob, RULES)
        assert "Ada" not in str(caught.value) + caplog.text


def test_a_site_that_lacks_a_column_is_named(files, tmp_path):
    path = files["west"]["patients"]["source"]
    path.write_text(path.read_text().replace("smoking", "smokes"))
    with in_process(tmp_path, files) as parties:
        with pytest.raises(InputError, match=r"Site .* has no column 'smok"):
            analyst(parties).run(TreeJob, TREE)
        assert all("25 of 25" in text for text in budgets(parties))
        renamed = {**files["west"]["patients"], "rename": "smokes=smoking"}
        config = tmp_path / "west.toml"
        config.write_text(config.read_text() + 'rename = "smokes=smoking"\n')
        parties.site("west")
        files["west"]["patients"] = renamed
        assert same(analyst(parties).run(TreeJob, TREE), rehearsed(files, TreeJob, TREE))


def test_a_running_job_is_cancelled_everywhere_and_still_charged(files, tmp_path, monkeypatch):
    stopped = []

    def stuck(session, *_, **__):
        try:
            session.receive(session.others[0], Sealed)
        finally:
            stopped.append(session.me)

    with in_process(tmp_path, files) as parties, ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr(running, "run_site", stuck)
        asking = pool.submit(analyst(parties).run, RulesJob, RULES)
        until(lambda: all("24 of 25" in text for text in budgets(parties)))
        assert analyst(parties).cancel(analyst(parties).jobs()[0].job) == "cancelled"
        with pytest.raises(PartyError, match="analyst cancelled the job"):
            asking.result(60)
        until(lambda: len(stopped) == 3)
        monkeypatch.undo()
        assert analyst(parties).run(RulesJob, RULES).run.signatures


def test_computing_for_three_timeouts(files, tmp_path, monkeypatch):
    honest = running.run_site

    def slow(session, *arguments, **keywords):
        end = time.monotonic() + 3 * (session.me == 1)
        while time.monotonic() < end:
            sum(range(10**4))
        return honest(session, *arguments, **keywords)

    monkeypatch.setattr(running, "run_site", slow)
    with in_process(tmp_path, files, timeout=1) as parties:
        assert same(analyst(parties).run(RulesJob, RULES), rehearsed(files, RulesJob, RULES))


def test_an_agreed_map_cohort_and_forbidden_column(files, tmp_path):
    (tmp_path / "map.csv").write_text("asthma,atopy\neczema,atopy\n")
    agreement = {"map": tmp_path / "map.csv", "forbid": ["postcode"]}
    with in_process(
        tmp_path, files, cohort=["high:patients=systolic >= 120"], **agreement
    ) as parties:
        hubs = (tmp_path / "consortium.hub.toml").read_text()
        assert not any(word in hubs for word in ("atopy", "systolic", "high", "postcode"))
        labels = analyst(parties).run(ItemsetsJob, {"data": "visits", "min_count": 9}).found.labels
        assert "atopy" in labels
        assert "asthma" not in labels
        for sources in files.values():
            sources["high"] = sources["patients"] | {"where": "systolic >= 120"}
        cohort = TREE | {"data": "high"}
        expected = rehearsed(files, TreeJob, cohort | {"ignore": "postcode"})
        assert same(analyst(parties).run(TreeJob, cohort), expected)


def test_linked_records_and_an_id_that_is_never_mined(tmp_path):
    files = {}
    for name, column in [("bank", "loan"), ("insurer", "claim")]:
        path = tmp_path / f"{name}.csv"
        rows = (f"{number},{column}{number % 2},{number % 3}x\n" for number in range(60))
        path.write_text(f"id,{column},kind\n" + "".join(rows))
        files[name] = {"people": {"source": path, "layout": "table", "id_column": "id"}}
    with in_process(tmp_path, files) as parties:
        keywords = {"data": "people", "target": "claim", "linked": True}
        result = analyst(parties).run(TreeJob, keywords)
        assert result.found.root.column == "loan"
        assert same(result, rehearsed(files, TreeJob, keywords))
        apart = {"min_count": 5, "ignore": "loan,claim"}
        assert all(
            "kind=" in each for each in analyst(parties).run(ItemsetsJob, apart).found.labels
        )
        with pytest.raises(RefusedError, match="'id' may never be used"):
            analyst(parties).run(TreeJob, keywords | {"target": "id"})


def test_members_change_while_the_servers_run(files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with in_process(tmp_path, files) as parties:
        analyst(parties).run(RulesJob, RULES)
        removed = analyst(parties)
        parties.stop("west", "south")
        (tmp_path / "south.key").unlink()
        for name in ("south", "newcomer"):
            command("keygen", name)
        changes = "--remove=west", "--remove=analyst", "--rekey=south.pub", "--analyst=newcomer.pub"
        command("amend", *changes)

        def is_turned_away():
            try:
                removed.status()
            except (RefusedError, PartyError) as error:
                return "not a member's" in str(error)

        until(is_turned_away)
        parties.site("south")
        del files["west"]
        result = analyst(parties, "newcomer").run(RulesJob, RULES)
        assert same(result, rehearsed(files, RulesJob, RULES))
        assert "key was replaced" in command("audit", "--key=south.key")
        assert "23 of 25" in command("budget", "--key=south.key")
