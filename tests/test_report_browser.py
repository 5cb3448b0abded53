"""Reports in headless Chromium, opened as local files."""

import json
import shutil
from unittest.mock import patch

import pytest
from playwright.sync_api import expect, sync_playwright
from rich.console import Console

from rlm_lit import RLM, ConsoleView, VerbosePrinter
from rlm_lit.analysis.labels import label, record_scores
from rlm_lit.analysis.load import load_runs
from rlm_lit.analysis.report import compare, run_fragment, to_html, write_index
from rlm_lit.logger.live import Activity
from rlm_lit.logger.markup import as_html, styled
from rlm_lit.models import scripted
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


def test_the_keyboard_reaches_a_hit_and_scrolls_its_pane(page, show):
    show(to_html(batch_run(20)))
    for key in ("Tab", "Escape"):
        page.keyboard.press("/")
        page.fill("#search", "The Kraken")
        page.keyboard.press(key)
        expect(page.locator("pre:focus")).to_contain_text("The Kraken")
    scrolled = page.evaluate("document.activeElement.scrollTop")
    page.keyboard.press("ArrowUp")
    expect(page.locator("pre:focus")).not_to_have_js_property("scrollTop", scrolled)


def failing(code="1 / 0"):
    return RLMIteration("Go.", "", [CodeBlock(code, REPLResult("", "ZeroDivisionError", {}, 0.1, outcome="error"))])


def family(last_code="1 / 0"):
    "A run with 20 children that all answer. A cell fails in the last of them, and then one in the parent."
    children = [Run(f"c{at}", f"Part {at}?", "Calm.", status="answered") for at in range(20)]
    children[-1].iterations = [failing(last_code)]
    calls = [SubCall(at, "haiku", child.query, child.answer, run_id=child.id) for at, child in enumerate(children)]
    first = RLMIteration("Go.", "", [CodeBlock("ask_all()", REPLResult("", "", {}, 1.0, calls))])
    return Run("a1", "How is the weather?", iterations=[first, failing("2 / 0")], children=children)


def test_a_page_shows_a_childs_failure_and_links_to_the_first_failed_cell(page, show):
    show(to_html(family()))
    expect(page.locator("summary:visible", has_text="Part 19?")).to_contain_text("1 failed cell")
    expect(page.get_by_text("1 child run with failures")).to_be_visible()
    page.get_by_role("link", name="2 go to the first").click()
    expect(page.locator(":target .code")).to_have_text("1 / 0")
    expect(page.locator(":target")).to_be_in_viewport()


def test_a_page_names_its_log_and_has_whole_prompts(page, show, tmp_path):
    run = batch_run(3)
    run.log_path, prompt = tmp_path / "voyage.jsonl", f"{'calm ' * 20_000}whale{' calm' * 20_000}"
    run.iterations[0].prompt = run.iterations[0].sub_calls[0].prompt = prompt
    show(to_html(run))
    expect(page.get_by_text(str(run.log_path))).to_be_visible()
    assert page.locator("pre").all_text_contents().count(prompt) == 2


def test_a_comparison_shows_the_call_or_the_childs_turn_that_differs(page, show):
    other = batch_run(30)
    other.iterations[0].sub_calls[21].response = "A whale."
    show(to_html(compare(batch_run(30), other)))
    expect(page.locator("#difference")).to_contain_text("sub-call 22 of 30")
    expect(page.locator(".removed, .added")).to_have_text(["A Nothing in part 21.", "B A whale."])
    expect(page.locator("#calls pre:visible")).to_contain_text(["Read part 21.", "Nothing", "Read part 21.", "whale"])
    show(to_html(compare(family(), family("3 / 0"))))
    expect(page.locator("#difference")).to_contain_text("sub-call 20 of 20, in the child run's turn 1")
    expect(page.locator("#children .code:visible")).to_have_text(["1 / 0", "3 / 0"])


LONG_QUESTION = "Which error did the navigator make " + "on the long way round the cape, " * 10 + "and why?"


@pytest.fixture
def index(page, tmp_path):
    "The open index of three logs and a damaged one. Two runs have scores, and one has labels."
    for name, query, status in [("one", LONG_QUESTION, "answered"), ("two", "Who?", "error"), ("six", "Why?", "error")]:
        about = {"type": "metadata", "format": 1, "run_id": f"id-{name[::-1]}", "query": query}
        turn = {"type": "iteration", "prompt": "Go.", "response": "So.", "code_blocks": [], "status": status}
        (tmp_path / f"{name}.jsonl").write_text(f"{json.dumps(about)}\n{json.dumps(turn)}\n")
    (tmp_path / "damaged.jsonl").write_text("Not a log.\n")
    with pytest.warns(UserWarning, match="damaged.jsonl"):
        runs = load_runs(tmp_path)
    record_scores([(runs[0], 0.75, False), (runs[1], 0, True)])
    label(runs[0], lucky=True)
    label(runs[0], 1, note=HOSTILE)
    page.goto(write_index(runs, tmp_path / "index.html").as_uri())
    return page.locator("tbody tr:visible a")


def test_the_index_shows_whole_questions_damaged_logs_scores_and_labels(page, index):
    expect(index.first).to_have_text(LONG_QUESTION)
    assert page.evaluate("""[...document.querySelectorAll(".asked, .whole")]
        .every(box => box.scrollWidth <= box.clientWidth && box.scrollHeight <= box.clientHeight)""")
    expect(page.locator("#problems li:visible")).to_contain_text("damaged.jsonl, line 1")
    expect(page.locator("tbody td:nth-child(2)")).to_have_text(["0.75", "0.00 (judged)", "–"])
    expect(page.locator("td.labels").first).to_have_text(f"lucky=True · turn 1: note={HOSTILE}")
    index.first.click()
    expect(page.locator(".totals")).to_contain_text("Score 0.75")
    expect(page.locator(".labels")).to_have_text(["Labels: lucky=True", f"Labels: note={HOSTILE}"])


def test_the_index_filters_by_status_file_and_id_and_remembers(page, index):
    page.select_option("#status", "error")
    expect(index).to_have_text(["Why?", "Who?"])
    page.get_by_role("button", name="Question").click()
    for words, question in [("two.jsonl", "Who?"), ("id-xis", "Why?")]:
        page.fill("#search", words)
        expect(index).to_have_text([question])
    for go_back in (page.get_by_text("All runs").click, page.go_back):
        page.focus("#search")
        page.keyboard.press("Enter")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("Why?")
        go_back()
        expect(page.locator("#tally")).to_have_text("1 of 3")
    page.fill("#search", "")
    expect(index).to_have_text(["Who?", "Why?"])


# The colours of the text and of an output's background in JupyterLab 4.
THEMES = {"light": ("rgba(0, 0, 0, 0.87)", "#fff"), "dark": ("#fff", "#111")}
TOO_FAINT = """root => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
    function luminance(layers) {
        for (canvas.fillStyle of layers) canvas.fillRect(0, 0, 1, 1);
        const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data]
            .map(byte => byte / 255)
            .map(part => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
    }
    const behind = box => box ? [...behind(box.parentElement), getComputedStyle(box).backgroundColor] : [];
    const hasText = element => [...element.childNodes].some(node => node.data?.trim());
    return [...root.querySelectorAll(":not(style)")].filter(hasText).filter(element => {
        const ratio = luminance(behind(element)) / luminance([getComputedStyle(element).color]);
        return Math.max(ratio, 1 / ratio) < 4.5;
    }).map(element => element.outerHTML);
}"""


@pytest.fixture(scope="module")
def notebook_output():
    "All that `%%rlm` can send to a notebook: both live views, their footer, and the finished run."
    code = f"# Ask.\nprint(llm_query({HOSTILE!r}), len('{'long ' * 30}'), 12)\nimport os\n1 / 0"
    views = [VerbosePrinter(), ConsoleView()]
    for view in views:
        view.console = Console(force_jupyter=True)
    rlm = RLM(scripted(f"```repl\n{code}\n```", "FINAL(Ahab)"), scripted(HOSTILE))
    rlm.observers += views
    with patch("IPython.display.display") as display:
        run = rlm.run(LONG_QUESTION, "Text.")
    sent = [call.args[0]["text/html"] for call in display.mock_calls if call.args]
    busy = Activity()
    busy.text, busy.sent = "print(replies)", 8
    sent.append(styled(as_html([busy.footer()], Console())))
    return '<meta charset="utf-8">' + "".join(sent) + run_fragment(run) + compare(run, family())._repr_html_()


@pytest.mark.parametrize("theme", THEMES)
def test_notebook_output_is_readable_in_both_of_jupyterlabs_themes(theme, notebook_output, page, show):
    assert show('<body style="color: {}; background: {}">'.format(*THEMES[theme]) + notebook_output) == []
    assert page.locator(".rlm-live .yellow", has_text="long long").count() and not page.locator("img, script").count()
    expect(page.locator("progress")).to_have_attribute("max", "8")
    assert page.locator("body").evaluate(TOO_FAINT) == []


def test_notebook_output_takes_the_width_that_it_is_given(notebook_output, page, show):
    show(notebook_output)
    for width in (420, 1800):
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        for box in ("fieldset", ".rlm-run"):
            assert page.locator(box).first.bounding_box()["width"] > width - 30
