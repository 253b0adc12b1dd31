"""The server's page, in Chromium at a laptop's size."""

import threading
import time

import pytest

from lure_hf.envs.repair.server import create_app
from lure_hf.sandbox import Sandbox
from tests.report.browser import CHROMIUM, chromium

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium")

RIGHT = "def add(a, b):\n    return a + b\n"
WRONG = "def add(a, b):\n    return a * b\n"


class Visitor:
    def __init__(self, page):
        self.page = page

    def open(self, server):
        self.page.evaluate("window.isOld = true")
        self.page.events.clear()
        self.page.call("Page.navigate", url=server.url)
        self.wait()

    def wait(self):
        """The result, once the page awaits no reply."""
        for _ in range(2400):
            if self.page.evaluate("!window.isOld && typeof showing == 'function' && !pending"):
                return self.page.evaluate("part('result').textContent")
            time.sleep(0.05)
        raise AssertionError(self.page.evaluate("document.body.innerText"))

    def type(self, field, text):
        self.page.evaluate(f"part({field!r}).select()")
        self.page.call("Input.insertText", text=text)

    def click(self, button, count=1):
        box = self.page.evaluate(f"part({button!r}).getBoundingClientRect().toJSON()")
        where = {"x": box["x"] + 5, "y": box["y"] + 5, "button": "left", "clickCount": count}
        for kind in ("mousePressed", "mouseReleased"):
            self.page.call("Input.dispatchMouseEvent", type=kind, **where)

    def choose(self, task_id):
        self.page.evaluate(f"part('task').value = {task_id!r}; void part('task').onchange()")
        self.wait()

    def submit(self, code):
        self.type("code", code)
        self.click("submit")
        return self.wait()


@pytest.fixture(scope="module")
def visitor(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as page:
        size = {"width": 1280, "height": 620, "deviceScaleFactor": 1, "mobile": False}
        page.call("Emulation.setDeviceMetricsOverride", **size)
        yield Visitor(page)


def test_an_episode_with_a_token_needs_no_internet_and_no_scrolling(visitor, start):
    visitor.open(server := start(create_app(token="sesame")))
    visitor.type("token", "sesame")
    visitor.page.evaluate("part('sign-in').requestSubmit()")
    visitor.wait()
    assert visitor.submit(RIGHT).startswith("Step 1 of 3 scored 0.95. Solved.")
    assert visitor.page.evaluate("part('submit').disabled")
    assert visitor.page.evaluate("part('result').getBoundingClientRect().bottom + scrollY") < 620
    asked = [event["request"]["url"] for event in visitor.page.seen("Network.requestWillBeSent")]
    assert all(url.startswith((server.url, "data:")) for url in asked)


def test_a_double_click_spends_one_step_even_if_the_reply_is_quick(visitor, start):
    visitor.open(start(create_app()))
    visitor.submit(WRONG)
    visitor.click("submit", count=2)
    assert visitor.wait().startswith("Step 1 of 3")
    visitor.page.evaluate("part('submit').click(); part('episode').requestSubmit()")
    assert visitor.wait().startswith("Step 2 of 3")


def test_a_late_result_does_not_land_on_the_next_task(visitor, start, monkeypatch):
    visitor.open(start(create_app()))
    released, run = threading.Event(), Sandbox.run
    monkeypatch.setattr(Sandbox, "run", lambda *given: released.wait(120) and run(*given))
    visitor.type("code", RIGHT)
    visitor.page.evaluate("void (window.late = part('episode').onsubmit())")
    visitor.choose("medium-bugfix-1")
    released.set()
    visitor.page.call("Runtime.evaluate", expression="late", awaitPromise=True)
    assert visitor.wait() == ""
    visitor.click("submit")
    assert visitor.wait().startswith("Step 1 of 5")


def test_typed_code_outlasts_a_reload_and_an_expired_episode(visitor, start):
    visitor.open(server := start(create_app()))
    visitor.choose("easy-syntax-2")
    starter = visitor.page.evaluate("part('code').value")
    visitor.type("code", WRONG)
    visitor.open(server)
    shown = "[part('task').value, part('code').value]"
    assert visitor.page.evaluate(shown) == ["easy-syntax-2", WRONG]
    visitor.page.evaluate("episodeId = 'one that the server has forgotten'")
    visitor.click("submit")
    assert "had expired" in visitor.wait()
    assert visitor.page.evaluate(shown) == ["easy-syntax-2", WRONG]
    visitor.click("restart")
    visitor.wait()
    assert visitor.page.evaluate(shown) == ["easy-syntax-2", starter]
