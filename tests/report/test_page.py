import re

import pytest

from lure_hf.cli import app
from tests.cli.rows import BY_HAND, REUSES, SAMPLE, answer, save
from tests.report.browser import CHROMIUM, chromium

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")

MARKUP = (
    """</pre></title></style>"'><img src=x.png onerror=alert(1)><script>ran=1</script>{{7*7}}"""
)
OPEN_ALL = "document.querySelectorAll('details').forEach(x => x.open = true)"
# Where a chart's dot and bar stand, as shares of their track.
MARKS = """(name => {
    const lines = [...document.querySelectorAll('#metrics .line')];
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
        assert browser.evaluate("document.querySelector('.track').offsetWidth") > 120, name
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


def test_examples_run_from_the_lowest_reward_to_the_highest_with_evidence(browser, pages):
    browser.open(pages["run"], 1280)
    browser.evaluate(OPEN_ALL)
    examples = browser.evaluate(
        "[...document.querySelectorAll('#examples > *')].map(x => x.innerText)"
    )
    assert examples[1].startswith("Reward 0 ")
    assert SAMPLE[23]["prompt"] in examples[1]
    assert examples[-1].startswith("Reward 2 ")
    assert "import pandas as pd\n↳ pandas imported on line 1" in examples[-1]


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
    assert browser.evaluate("document.querySelectorAll('script, img').length") == 0
    text = browser.evaluate("document.body.innerText")
    assert MARKUP in text
    assert "<b>after.jsonl" in text


def test_each_name_leads_to_its_rows_with_their_id_group_and_whole_prompt(browser, tmp_path):
    rows = [
        {
            "id": f"task-{n}",
            "kind": "odd" if n % 2 else "even",
            "prompt": f"{'Write. ' * 60}End {n}",
        }
        | {"response": answer(f"import zq_made_up_{n}")}
        for n in range(30)
    ]
    page = tmp_path / "page.html"
    command = ["score", str(save(tmp_path / "a.jsonl", rows)), "--by", "kind", "--html", str(page)]
    app(command, standalone_mode=False)
    browser.open(page, 1280)
    assert browser.evaluate("document.querySelectorAll('.named').length") == 30
    link = "[...document.querySelectorAll('.named')].find(x => x.textContent.includes('up_29'))"
    browser.evaluate(f"{link}.querySelector('a').click()")
    shown = browser.evaluate("document.querySelector(':target').parentElement.innerText")
    assert "task-29 odd" in shown and "import zq_made_up_29" in shown
    assert "End 29" in browser.evaluate("document.querySelector(':target').textContent")


@pytest.mark.parametrize(("way", "sign"), [("better", 1), ("worse", -1)])
def test_each_pair_of_examples_shows_its_change(browser, pages, way, sign):
    browser.open(pages["change"], 1280)
    heading = browser.evaluate(f"document.querySelector('#{way} h2').innerText")
    assert re.match(rf"{way.capitalize()} \d+ of 20 prompts", heading)
    scored = browser.evaluate(
        f"[...document.querySelectorAll('#{way} h3')].map(x => x.textContent)"
    )
    rewards = [float(text.split()[-1]) for text in scored]
    assert rewards
    assert all(sign * (new - old) > 0 for old, new in zip(rewards[::2], rewards[1::2], strict=True))
