"""The built docs site in headless Chromium. Run `nbdev-docs` first, and then `pytest -m site`."""

import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

SITE = Path(__file__).parent.parent / "_docs"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [pytest.mark.site, pytest.mark.skipif(not CHROMIUM, reason="These tests need Chromium on PATH.")]


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *details):
        pass


@pytest.fixture(scope="module")
def address():
    "Search does not work on file: addresses."
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=SITE)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, address):
    "A tab of 1280 px, in which a script error or a request to another host fails the test."
    page, faults = browser.new_page(base_url=address, viewport={"width": 1280, "height": 900}), []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.route(lambda url: not url.startswith(address), lambda route: (faults.append(route.request.url), route.abort()))
    yield page
    page.close()
    assert not faults


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("limit cost", "guides/safety.html#limit-cost-tokens-and-time"),
        ("how do I limit the cost?", "guides/safety.html#limit-cost-tokens-and-time"),
        ("resume a run", "guides/analysis.html#resume-a-run"),
        ("search_by_label", "api/helpers/ontology/search.html"),
        ("RLM.run", "api/core.html"),
    ],
)
def test_search_puts_the_right_page_first(page, query, best):
    page.goto("index.html")
    page.click("#quarto-search button")
    page.locator(".aa-Input").fill(query)
    first = page.locator(".aa-Item a").first
    path, _, anchor = best.partition("#")
    expect(first).to_have_attribute("href", re.compile(f"{path}.*{anchor}"), timeout=30_000)


def test_no_page_shows_the_module_of_a_notebook():
    assert not [path for path in SITE.rglob("*.html") if "__main__." in path.read_text("utf-8")]


# The right-hand corner of a box's top edge is level with the left-hand one, and in view.
TOP_EDGE_IS_WHOLE = """box => {
    const corner = (character) => {
        const nodes = document.createTreeWalker(box, NodeFilter.SHOW_TEXT), range = new Range();
        while (nodes.nextNode() && !nodes.currentNode.data.includes(character));
        const at = nodes.currentNode.data.indexOf(character);
        range.setStart(nodes.currentNode, at);
        range.setEnd(nodes.currentNode, at + 1);
        return range.getBoundingClientRect();
    };
    return corner("╭").top == corner("╮").top && corner("╮").right <= box.getBoundingClientRect().right;
}"""


def test_boxes_hold_together(page):
    paths = [path.relative_to(SITE).as_posix() for path in SITE.rglob("*.html") if "╭" in path.read_text("utf-8")]
    assert "guides/notebooks.html" in paths
    for path in paths:
        page.goto(path)
        assert all(box.evaluate(TOP_EDGE_IS_WHOLE) for box in page.locator(".cell-output pre", has_text="╭").all()), (
            path
        )
