"""The report in a real browser."""

import shutil
from itertools import combinations

import numpy as np
import pytest

from tests.results import samples
from tests.results.samples import HOSTILE
from veilmine.mining.outcome import FoundItemsets, FoundRules
from veilmine.results import Rules


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a result's report. The test fails on any message, dialog or request."""
    path, trouble, pages = tmp_path / "report.html", [], {}

    def open_report(result, width=1200, scripts=True):
        result.save(path)
        if scripts not in pages:
            pages[scripts] = page = browser.new_page(java_script_enabled=scripts)
            for event in ("console", "pageerror", "dialog"):
                page.on(event, lambda what: trouble.append(what))
            page.on("request", lambda sent: sent.url == path.as_uri() or trouble.append(sent))
        pages[scripts].set_viewport_size({"width": width, "height": 800})
        pages[scripts].goto(path.as_uri())
        return pages[scripts]

    yield open_report
    for page in pages.values():
        page.close()
    assert not trouble


def column(page, number):
    return page.locator(f"#rows tbody td:nth-child({number})").all_text_contents()


def test_every_kind_fits_a_phone(visit):
    for result in samples.every_kind():
        page = visit(result, width=360)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, repr(result)
        assert not {"None", "NaN", "undefined"} & set(page.inner_text("body").split())


def test_search_limits_and_paging(visit):
    result = samples.rules()
    frame, page = result.to_pandas(), visit(result)
    page.click("#more")
    assert page.inner_text("#shown") == f"Showing 125 of {len(frame)}"
    picture = page.evaluate("scatter.toDataURL()")
    page.fill("#search", "CHEE")
    page.select_option("#side", "1")
    frame = frame[frame.consequents.map(lambda items: "Cheese" in items)]
    assert f"of {len(frame)} that match" in page.inner_text("#shown")
    assert all("Cheese" in cell for cell in column(page, 2))
    page.fill("[data-least=confidence]", "60")
    assert f"of {(frame.confidence >= 0.6).sum()} that match" in page.inner_text("#shown")
    assert page.evaluate("scatter.toDataURL()") != picture
    page.fill("#search", "nothing like it")
    assert column(page, 1) == []


def test_sorting_both_ways(visit):
    result = samples.rules()
    counts, page = sorted(result.measures()["count"].tolist()), visit(result)
    for expected in (counts[::-1], counts):
        page.get_by_role("button", name="Count").click()
        assert list(map(int, column(page, 3))) == expected[:25]
    page.get_by_role("button", name="If", exact=True).click()
    alphabetical = result.filter(sort="items").head(25)
    assert column(page, 1) == ["".join(row["antecedents"]) for row in alphabetical]


@pytest.mark.parametrize("reveal", ["rounded", "exact"])
def test_the_first_rows_are_the_same_without_scripts(visit, reveal):
    result = samples.rules(reveal=reveal)
    plain, live = visit(result, scripts=False), visit(result)
    assert plain.is_hidden("#search") and live.is_visible("#search")
    numbers = [page.locator("td.number").all_text_contents() for page in (plain, live)]
    assert len(numbers[0]) >= 75 and numbers[0] == numbers[1]


def test_the_tree_folds(visit):
    page = visit(samples.tree())
    leaf = page.get_by_text("> 75")
    assert leaf.is_visible() and "83.3%" in page.inner_text(".tiles")
    page.get_by_text("= Sunny").click()
    assert leaf.is_hidden()
    page.click("#unfold")
    assert leaf.is_visible()
    page.click("#fold")
    assert leaf.is_hidden() and page.get_by_text("= Sunny").is_visible()


def test_labels_stay_text(visit):
    attack = "</script><!--<img src=x>"
    rules = samples.rules([[label, "plain"] for label in [*HOSTILE, attack]] * 3)
    rules.run.sites, rules.run.notes, rules.run.job = [attack], [attack], {attack: [attack]}
    rules.run.signatures = {attack: attack}
    page = visit(rules)
    assert set(column(page, 1)) == {*HOSTILE, attack}
    assert page.inner_text(".note") == attack and page.locator("img").count() == 0
    page.fill("#search", "E\u0301")
    assert column(page, 1) == ["é"]
    page = visit(samples.hostile_tree())
    assert page.locator(".leaf .class").all_text_contents() == HOSTILE
    assert page.locator("img, h1 b").count() == 0


def test_print_drops_the_controls(visit):
    page = visit(samples.rules())
    page.emulate_media(media="print")
    assert page.is_hidden("#search") and page.is_visible("#rows") and page.is_visible("#scatter")


def many_rules(items=450):
    pairs = np.array(list(combinations(range(items), 2)))
    draw = np.random.default_rng(0)
    counts = np.concatenate([draw.integers(500, 5000, items), draw.integers(5, 500, len(pairs))])
    labels = [f"item {number:03}" for number in range(items)]
    itemsets = FoundItemsets(
        labels, [np.arange(items)[:, None], pairs], 10**5, counts, counts / 10**5
    )
    whole = items + np.arange(len(pairs))
    found = FoundRules(itemsets, whole, *pairs.T, counts[whole] / counts[pairs[:, 0]])
    return Rules(found, samples.run())


def test_a_hundred_thousand_rules_keep_the_page_small(visit):
    page = visit(many_rules())
    page.get_by_role("button", name="Count").click()
    page.fill("#search", "007")
    assert page.inner_text("#shown") == "Showing 25 of 449 that match, among 101,025"
    assert page.locator("*").count() < 1000
