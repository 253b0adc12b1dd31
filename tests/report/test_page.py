import json
import re
from collections import Counter
from pathlib import Path

import pytest

from lure_hf.cli import app
from tests.cli.rows import BY_HAND, REUSES, SAMPLE, answer, save
from tests.generation.tasks import REWRITING, SOLUTION, TASKS
from tests.report.browser import CHROMIUM, chromium

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")

MARKUP = (
    """</pre></title></style>"'><img src=x.png onerror=alert(1)><script>ran=1</script>{{7*7}}"""
)
OPEN_ALL = "document.querySelectorAll('details').forEach(x => x.open = true)"
# Where a chart's dot and bar stand, as shares of their track.
MARKS = """(name => {
    const lines = [...document.querySelectorAll('.line')];
    const line = lines.find(x => x.innerText.startsWith(name));
    const box = kind => line.querySelector(kind).getBoundingClientRect();
    const [track, range, dot] = ['.track', '.range', '.dot'].map(box);
    const places = [dot.left + dot.width / 2, range.left, range.right];
    return places.map(x => (x - track.left) / track.width);
})"""


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    rising = [
        {"step": step, "id": n, "response": REUSES if 25 * n < step else BY_HAND}
        for step in range(1, 101)
        for n in range(4)
    ]
    long = "x" * 3000
    hostile = [
        {
            "id": 1,
            "topic": MARKUP + long,
            "prompt": MARKUP + long,
            "stop_reason": MARKUP,
            "response": text,
        }
        for text in (MARKUP + long + "\ud800", answer(f"import {long}\n# {MARKUP}"))
    ]
    before = save(folder / "before.jsonl", [x | {"response": ""} for x in hostile])
    after = save(folder / "<b>after.jsonl", hostile)
    commands = {
        "run": ["score", "--sample", "--by", "topic"],
        "training": ["score", save(folder / "training.jsonl", rising)],
        "change": ["compare", "--sample", "--by", "topic"],
        "two-trainings": ["compare", folder / "training.jsonl", folder / "training.jsonl"],
        "hostile-run": ["score", after, "--by", "topic"],
        "hostile-change": ["compare", before, after, "--by", "topic"],
    }
    for name, command in commands.items():
        app([*map(str, command), "--html", str(folder / f"{name}.html")], standalone_mode=False)
    return {name: folder / f"{name}.html" for name in commands}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as page:
        yield page


@pytest.mark.parametrize("width", [1280, 360])
def test_every_page_fits_the_window_and_needs_nothing_else(browser, pages, width):
    for name, path in pages.items():
        browser.open(path, width)
        browser.evaluate(OPEN_ALL)
        assert browser.evaluate("document.documentElement.scrollWidth") <= width, name
        assert browser.evaluate("document.querySelector('.line .track').offsetWidth") > 120, name
        fetched = [event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")]
        assert fetched == [path.as_uri()]
        assert not browser.seen("Log.entryAdded")


def test_the_marks_stand_where_the_figures_say(browser, pages):
    browser.open(pages["run"], 1280)
    assert "70.0%\n52.6% to 83.0%" in browser.evaluate(
        "document.querySelector('#metrics').innerText"
    )
    marks = browser.evaluate(f"{MARKS}('external_lib_used')")
    assert marks == pytest.approx([0.7, 0.526, 0.83], abs=0.01)
    browser.open(pages["change"], 1280)
    assert browser.evaluate(f"{MARKS}('external_lib_used')")[1] > 0.5
    _, low, high = browser.evaluate(f"{MARKS}('correct_format')")
    assert low < 0.5 < high


def test_a_curve_is_drawn_only_where_there_are_steps(browser, pages):
    browser.open(pages["training"], 1280)
    points = browser.evaluate("[...document.querySelector('polyline').points].map(p => [p.x, p.y])")
    assert points[0][0] < 2 < 98 < points[-1][0]
    assert (points[0][1], points[-1][1]) == (56.25, 0)  # A mean reward of 0.875, and then of 2.
    browser.open(pages["run"], 1280)
    assert browser.evaluate("document.querySelectorAll('svg').length") == 0


SHOWN = "[...document.querySelectorAll('[data-in]:not([hidden])')].map(x => x.textContent)"


def click(browser, within, words):
    """Follows the link with these words, and gives the text of the rows that are then shown."""
    links = f"[...document.querySelectorAll({within + ' a'!r})]"
    browser.evaluate(f"{links}.find(x => x.textContent == {words!r}).click()")
    return browser.evaluate(SHOWN)


def test_every_row_is_there_from_the_lowest_reward_up_even_without_the_script(browser, pages):
    browser.call("Emulation.setScriptExecutionDisabled", value=True)
    browser.open(pages["run"], 1280)
    browser.call("Emulation.setScriptExecutionDisabled", value=False)
    assert browser.evaluate("document.querySelector('#filters').hidden")
    rows = browser.evaluate(SHOWN)
    rewards = [float(row.split()[0]) for row in rows]
    assert (len(rows), rewards) == (len(SAMPLE), sorted(rewards))
    assert SAMPLE[23]["prompt"] in rows[0]


def test_every_count_leads_to_that_many_rows(browser, pages):
    browser.open(pages["run"], 1280)
    counts = browser.evaluate(
        """[...document.querySelectorAll('a')].filter(x => /^\\d+ /.test(x.textContent)).map(x => {
            x.click();
            const shown = document.querySelectorAll('[data-in]:not([hidden])');
            return [parseInt(x.textContent), shown.length];
        })"""
    )
    assert len(counts) > 50
    assert all(said == shown for said, shown in counts)
    assert len(click(browser, ".groups", "web")) == 15
    (row,) = click(browser, "#names", "hrefgrab")
    assert "import hrefgrab" in row or "from hrefgrab" in row
    assert len(click(browser, "#filters", "show all")) == 60


def test_past_the_limit_the_page_says_so_and_keeps_pairs_together(cli, monkeypatch):
    monkeypatch.setattr("lure_hf.report.page_rows.MOST_ROWS", 9)
    save("a.jsonl", SAMPLE), save("b.jsonl", SAMPLE[::-1])
    cli.text("compare", "a.jsonl", "b.jsonl", "--html", "a.html")
    page = Path("a.html").read_text("utf-8")
    assert "up to 9 rows of a run" in page
    ids = re.findall(r'\.jsonl</span> <span class="tag">(.*?)<', page)
    assert sorted(Counter(ids).values()) == [6, 6, 6]


def test_a_page_from_eval_says_what_went_wrong(browser, cli, command, server):
    wrong = f"```python\n{SOLUTION.replace('median', 'median_low')}# é\xa0می\u200cشود\n```"
    replies = {"first": wrong, "second": REWRITING, "control": (400, {"error": "Too long."})}
    by_prompt = {task["prompt"]: replies[task["id"]] for task in TASKS}
    server.reply = lambda body: by_prompt[body["messages"][-1]["content"]]
    notes = json.loads(cli(*command, "--temperature", 0.3, "--json", "--html", "a.html").out)[
        "notes"
    ]
    browser.open(Path("a.html").resolve(), 1280)
    header = browser.evaluate("document.querySelector('header').innerText")
    assert "model: m" in header and "temperature: 0.3" in header
    assert "1 of 3 requests got no answer" in header and all(note in header for note in notes)
    failed, rewrite = browser.evaluate(SHOWN)
    assert "Call: middle([4, 1, 2, 3]). Expected: 2.5. Got: 2." in failed
    assert "é\xa0می\u200cشود" in failed
    first_said = browser.evaluate(
        "document.querySelectorAll('.example')[1].querySelector('dd').textContent"
    )
    assert "statistics.median" in first_said and first_said in rewrite


def test_the_line_that_evidence_points_to_is_shown_in_long_code(cli):
    code = "x = 1\n" * 2000 + "import zq_made_up\n" + "x = 1\n" * 2000
    cli.text("score", save("a.jsonl", [{"response": answer(code)}]), "--html", "a.html")
    assert 'marked"><i>2001</i><code>import zq_made_up' in Path("a.html").read_text("utf-8")


def test_a_huge_response_does_not_make_a_huge_page(tmp_path):
    huge = [answer("x = 1\n" * 50_000), answer("x" * 500_000), REUSES + "\n```py\nx\n```" * 5000]
    for text in huge:
        path, page = save(tmp_path / "huge.jsonl", [{"response": text}]), tmp_path / "page.html"
        app(["score", str(path), "--html", str(page)], standalone_mode=False)
        assert page.stat().st_size < 100_000


@pytest.mark.parametrize("name", ["hostile-run", "hostile-change"])
def test_model_text_stays_text(browser, pages, name):
    browser.open(pages[name], 1280)
    browser.evaluate(OPEN_ALL)
    assert browser.evaluate("document.querySelectorAll('script, img').length") == 1  # The filter.
    assert browser.evaluate("window.ran") is None
    text = browser.evaluate("document.body.innerText")
    assert MARKUP in text
    assert "<b>after.jsonl" in text


def test_a_comparison_leads_to_the_prompts_that_changed_with_both_answers(browser, cli):
    runs = {"a": [BY_HAND, REUSES], "b": [REUSES, REUSES], "c": [BY_HAND, BY_HAND]}
    for name, texts in runs.items():
        save(name, [{"id": f"task-{n}", "response": text} for n, text in enumerate(texts)])
    cli.text("compare", *runs, "--html", "a.html")
    browser.open(Path("a.html").resolve(), 1280)
    for words, expected in [
        ("1 prompt got better", ["0.5 row 1 a task-0", "2 row 1 b task-0"]),
        ("1 prompt got worse", ["2 row 2 a task-1", "0.5 row 2 c task-1"]),
    ]:
        assert [" ".join(row.split()[:5]) for row in click(browser, ".change", words)] == expected
