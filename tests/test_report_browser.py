"""Reports in headless Chromium, opened as local files."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from rlm_lit.analysis.load import load_runs
from rlm_lit.analysis.report import compare, run_fragment, to_html, write_index
from rlm_lit.records import CodeBlock, REPLResult, RLMIteration, Run, SubCall, Usage

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="These tests need Chromium on PATH.")

HOSTILE = (
    """"'></title></style></pre></script><script>window.ran = 1</script>"""
    """<img data-injected src=missing.png onerror="window.ran = 1">" data-injected="{{ 7 * 7 }} &amp;"""
)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    "A tab with no network, in which a script error or a breach of the policy fails the test."
    page, errors = browser.new_page(offline=True), []
    page.set_default_timeout(10_000)
    page.errors = errors
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda message: errors.append(message.text))
    yield page
    page.close()
    assert not errors


@pytest.fixture
def show(page, tmp_path):
    "Open HTML as a file, and return every request that it made."

    def show(html):
        path, requests = tmp_path / "page.html", []
        path.write_text(html, encoding="utf-8")
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        return [url for url in requests if url != path.as_uri()]

    return show


def hostile_run(folder):
    "A log with `HOSTILE` in every field that holds text, and in the names of those that hold a mapping."

    def each(names, **others):
        return {name: f"{name}:{HOSTILE}" for name in names.split()} | others

    asked = each("root_model prompt response prompt_sha256 error stop_reason", index=0)
    tool = each("name result error", index=1, arguments=[HOSTILE], keywords={HOSTILE: HOSTILE})
    calls = {"rlm_calls": [asked, asked | {"run_id": f"child{HOSTILE}"}], "tool_calls": [tool]}
    result = each("stdout stderr", locals={HOSTILE: HOSTILE}, execution_time=1, **calls)
    turn = each("timestamp response thinking stop_reason actor", type="iteration", iteration=1, iteration_time=3)
    turn |= {"prompt": [each("role content")], "code_blocks": [each("code", result=result)]}
    last = turn | each("final_answer error value", iteration=2, citations=[each("quote file")])
    about = each(
        "query timestamp root_model sub_model instructions", type="metadata", format=1, tags={HOSTILE: HOSTILE}
    )
    about |= {HOSTILE: HOSTILE, "context": each("sha256 source", kind="text", length=100)}
    child = about | {"run_id": f"child{HOSTILE}", "origin": {"kind": "child", "run_id": HOSTILE}}
    logs = {"root": [about | {"run_id": HOSTILE, "origin": each("kind run_id")}, turn, last], "child": [child, turn]}
    for name, lines in logs.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    (run,) = load_runs(folder)
    run.status = run.iterations[0].code_blocks[0].result.outcome = HOSTILE  # these two also reach attributes
    return run


def batch_run(size):
    calls = [SubCall(at, "haiku", f"Read part {at}.", f"Nothing in part {at}.") for at in range(size)]
    calls[-2].response = "A long reply.\n" * 100 + "The Kraken (a squid) is here."
    block = CodeBlock("print(len(replies))", REPLResult("kraken (A SQUID)", "", {}, 1.0, calls))
    return Run("a1", "Where is it?", iterations=[RLMIteration("Go.", "", [block], iteration_time=2.0)])


FORMS = {
    "page": to_html,
    "index": lambda run: to_html([run]),
    "comparison": lambda run: to_html(compare(run, batch_run(3))),
    "fragment": lambda run: '<meta charset="utf-8">' + run_fragment(run),
    "comparison fragment": lambda run: '<meta charset="utf-8">' + compare(run, batch_run(3))._repr_html_(),
}


@pytest.mark.parametrize("form", FORMS)
def test_hostile_text_stays_text_and_nothing_is_requested(form, page, show, tmp_path):
    assert show(FORMS[form](hostile_run(tmp_path))) == []
    assert page.evaluate("window.ran") is None and page.locator("[data-injected], img").count() == 0
    assert page.locator("script").count() == (0 if "fragment" in form else 1)
    text = page.text_content("body")
    shown = "query final_answer error response thinking role content code stdout stderr prompt result quote file source"
    for name in shown.split() if form == "page" else ["root_model"]:
        assert f"{name}:{HOSTILE}" in text


def test_the_policy_stops_what_escaping_might_miss(page, show):
    show(to_html(batch_run(3)).replace("<main>", "<main><script>window.ran = 1</script><img src=missing.png>"))
    assert page.evaluate("window.ran") is None
    assert len(page.errors) == 2 and all("Content Security Policy" in error for error in page.errors)
    page.errors.clear()


def test_search_unfolds_each_hit_and_brings_it_into_view(page, show):
    show(to_html(batch_run(300)))
    hit = """() => {
        const [found] = CSS.highlights.get("current"), range = new Range();
        range.setStart(found.startContainer, found.startOffset);
        range.setEnd(found.endContainer, found.endOffset);
        const {x, y} = range.getBoundingClientRect();
        return document.elementFromPoint(x + 2, y + 2) === found.startContainer.parentElement && range.toString();
    }"""
    page.keyboard.press("/")
    page.keyboard.type("kraken (a")
    expect(page.locator("#tally")).to_have_text("1 of 2")
    assert page.evaluate(hit) == "Kraken (a"
    page.keyboard.press("Enter")
    assert (page.text_content("#tally"), page.evaluate(hit)) == ("2 of 2", "kraken (A")
    for words, tally in [("print(len(", "1 of 1"), ("leviathan", "No match"), ("", "")]:
        page.fill("#search", words)
        expect(page.locator("#tally")).to_have_text(tally)


def test_the_index_sorts_filters_and_links(page, tmp_path):
    costs = {"ten": 10.0, "unknown": None, "nine": 9.0, "free": 0.0}
    runs = [Run("same/id", name, usage=Usage(1, cost=cost)) for name, cost in costs.items()]
    page.goto(write_index(runs, tmp_path / "all #1.html").as_uri())
    names = page.locator("tbody tr:visible a")
    for heading, order in [
        ("Cost", "free nine ten unknown"),
        ("Cost", "ten nine free unknown"),
        ("Question", "free nine ten unknown"),
    ]:
        page.get_by_role("button", name=heading).click()
        assert names.all_text_contents() == order.split()
    page.fill("#search", "NINE")
    names.click()
    expect(page.locator("h1")).to_have_text("nine")
    page.get_by_text("All runs").click()
    expect(page.locator("h1")).to_have_text("4 runs")


@pytest.mark.parametrize("form", ["page", "index", "comparison"])
def test_a_narrow_window_does_not_scroll_sideways(form, page, show):
    page.set_viewport_size({"width": 360, "height": 700})
    run = batch_run(20)
    run.query = run.answer = "unbroken" * 100
    show(FORMS[form](run))
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_fragment_keeps_its_styles_apart_from_its_host(page, show):
    theme = "<style>body { color: rgb(250, 250, 250) } .host .output pre { text-transform: uppercase }</style>"
    show(f'{theme}<body class="host"><p class="status">Theirs</p><div class="output">{run_fragment(batch_run(3))}')
    expect(page.locator("p.status")).to_have_css("font-weight", "400")
    expect(page.locator("pre.code")).to_have_css("text-transform", "none")
    expect(page.locator(".question")).to_have_css("color", "rgb(250, 250, 250)")
