"""Finding one's way through finished runs of real programs."""

import re
import shutil
from pathlib import Path

import check
import pytest
from on_page import node, rows, section, selected, tab
from playwright.sync_api import expect
from run_files import RunFile, refund_run
from support import UNSPOOL

import unspool
from unspool.server.access import SharedToken
from unspool.server.serving import Inspector

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def own_runtime_store(tmp_path_factory):
    store = tmp_path_factory.mktemp("own_runtime") / "store"
    program = Path(__file__).parent / "programs" / "own_runtime.py"
    with check.launch([*UNSPOOL, "run", program], {"UNSPOOL_DIR": str(store)}) as running:
        assert running.result().exit_status == 0
    return store


@pytest.fixture
def own_runtime(page, inspector, store, own_runtime_store):
    shutil.copytree(own_runtime_store, store, dirs_exist_ok=True)
    page.goto(inspector.url_of(unspool.load().id))
    expect(rows(page, "classify")).to_be_visible()


def test_a_failed_sub_agent_warns_its_callers(page, visit):
    visit("agents_nested")
    expect(selected(page)).to_contain_text("gpt-4-32k")
    expect(section(page, "Error")).to_contain_text("does not exist")
    expect(rows(page, "Translator")).to_have_attribute("data-status", "failed")
    expect(rows(page, "Researcher")).to_have_attribute("data-status", "ok")
    expect(rows(page, "Editor")).to_have_attribute("data-status", "warning")
    hues = "rows => rows.map(row => getComputedStyle(row).getPropertyValue('--hue'))"
    assert len(set(rows(page, kind="agent").evaluate_all(hues))) == 3

    rows(page, "Editor").locator(".name").click()
    page.get_by_role("button", name="The trouble began in").click()
    expect(selected(page)).to_contain_text("gpt-4-32k")


def test_a_model_call_shows_what_is_new_its_tools_and_its_cost(page, visit):
    run = unspool.load(visit("agents_triage"))
    call = [span for span in run.spans if span.call][-1]
    page.locator(f"#row-{call.id} .name").click()
    expect(page.locator(".message.new")).to_contain_text(
        ["refund_order", "error"], ignore_case=True
    )
    expect(section(page, "Tools offered")).to_contain_text("lookup_order")
    expect(section(page, "Usage")).to_contain_text(f"Input tokens{call.call.usage.input_tokens}")

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    section(page, "Fork the run from here").get_by_role("button").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == f"unspool replay {run.short_id} --from {call.row}"


def test_a_state_diff_a_route_and_ranked_context_are_read_from_the_panel(page, own_runtime):
    page.keyboard.press("j")
    changes = section(page, "Changes to state").locator(".change")
    expect(changes).to_have_text(["stagechanged−new+classified", "intentadded+refund"])  # noqa: RUF001
    candidates = section(page, "Route").locator(".candidate")
    expect(candidates).to_contain_text(["gather taken82%", "escalatenot taken13%", "small_talk"])

    page.keyboard.press("j")
    ranked = section(page, "Context").locator(".ranked")
    expect(ranked).to_contain_text(["Order A-1042", "Returns policy"])
    for fact in ("0.61", "policies · 3 hops", "a-1042 → kettle → returns", "covers the product"):
        expect(ranked.last).to_contain_text(fact)
    expect(rows(page, kind="text")).to_contain_text("Found the order")

    ranked.last.get_by_role("button", name="Show in store").click()
    expect(page.locator(".node.lit")).to_have_count(4)
    expect(page.locator(".edge.lit")).to_have_text(["placed", "contains", "covered by"])

    page.keyboard.press("j")
    with page.expect_download() as download:
        page.get_by_role("link", name="label.txt").click()
    assert download.value.path().read_text() == "Return label for A-1042"


def test_graph_and_state_follow_the_hops(page, visit):
    visit("langgraph_flow", "view=graph&tab=state&span=1")
    expect(node(page, "small_talk")).to_have_class(re.compile("idle"))
    expect(node(page, "stock")).to_contain_text("×2")
    page.keyboard.press("j")
    expect(node(page, "classify")).to_have_class(re.compile("selected"))
    expect(node(page, "draft")).to_have_class(re.compile("idle"))
    expect(page.locator("aside")).to_contain_text("topic: returns")
    expect(page.locator("aside")).not_to_contain_text("answer")

    node(page, "polish").click()
    expect(selected(page)).to_have_attribute("data-name", "polish")
    expect(page.locator("aside")).to_contain_text("answer")
    page.get_by_role("button", name="Fold write").click()
    expect(node(page, "polish")).to_have_count(0)
    expect(node(page, "write")).to_have_class(re.compile("selected"))


def test_the_keyboard_is_enough_and_the_address_holds_the_view(page, inspector, store):
    refund_run(store)
    page.goto(inspector.url)
    expect(page.locator("a.opens")).to_be_visible()
    for key, name in [
        ("ArrowDown Enter", "issue_refund"),
        ("ArrowUp", "lookup_order"),
        ("ArrowLeft", "refunds"),
    ]:
        for one in key.split():
            page.keyboard.press(one)
        expect(selected(page)).to_have_attribute("data-name", name)
    page.keyboard.press("ArrowLeft")
    expect(rows(page)).to_have_count(1)
    page.keyboard.press("e")
    expect(selected(page)).to_have_attribute("data-name", "issue_refund")

    page.keyboard.press("3")
    page.reload()
    expect(page.locator(".verdict-box")).to_contain_text("payments gave no answer")
    expect(page.locator(".panel-head")).to_contain_text("issue_refund")
    page.go_back()
    expect(tab(page, "Timeline")).to_have_attribute("aria-current", "page")

    page.keyboard.press("/")
    page.keyboard.type("A-1042 total")
    expect(rows(page).locator(".name")).to_have_text(["refunds", "lookup_order"])


def test_explain_links_each_finding_to_its_span(page, visit):
    visit("agents_triage", "view=explain&span=1")
    expect(page.get_by_role("region", name="Checks").locator(".finding")).to_have_count(4)
    page.get_by_role("region", name="Signals").get_by_role("button").first.click()
    expect(page.locator(".panel-head")).to_contain_text("refund_order")


def test_compare_leads_with_the_first_divergence(page, inspector, store):
    for age, total in ((20, 80), (10, 95)):
        run = RunFile(store, age=age)
        run.tool("greet")
        run.tool("lookup", {"id": 1}, {"total": total})
        if total > 90:
            run.tool("ask_manager")
        run.finish()
    page.goto(f"{inspector.url_of(run.id)}?view=compare")
    expect(page.locator(".verdict-box")).to_contain_text("The runs part at tool lookup")
    expect(page.locator(".verdict-box mark")).to_have_text(["80", "95"])
    page.get_by_role("link", name="Swap").click()
    expect(page.locator(".verdict-box mark")).to_have_text(["95", "80"])
    expect(page.locator(".pair.changed")).to_contain_text(["lookup", "ask_manager"])
    page.get_by_role("link", name="ask_manager").click()
    expect(selected(page)).to_have_attribute("data-name", "ask_manager")


def test_a_fork_is_labelled_and_an_ok_run_tells_of_its_signal(page, inspector, store):
    run = RunFile(store, replay_of="0" * 16)
    run.write("info", data={"receipt": {"status": "forked"}})
    run.model(["Weather in Tokyo?"], "Looking", replay="live", cost_usd=0.000048)
    run.tool("weather", output="Error: no such city")
    run.finish()
    page.goto(inspector.url)
    row = page.locator("tbody tr")
    expect(row.locator("td")).to_contain_text(["fork", "Weather in Tokyo?", "<$0.0001"])
    row.click()
    expect(page.locator(".banner")).to_contain_text("returned Error: no such city")
    page.get_by_role("link", name="See why").click()
    expect(page.locator(".panel-head")).to_contain_text("weather")


def test_the_list_filters_and_searches_and_the_overview_adds_up(page, inspector, store):
    refund_run(store)
    RunFile(store, "crashed", age=3 * 86400).finish(1)
    page.goto(inspector.url)
    expect(page.locator("tbody tr")).to_contain_text(["payments gave no answer", "crashed"])
    page.get_by_label("Status", exact=True).select_option("failed")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("searchbox").fill("東京")
    page.get_by_role("button", name="Clear the filter").click()
    page.get_by_role("searchbox").fill("東京")
    page.locator(".hit").click()
    expect(selected(page)).to_have_attribute("data-name", "lookup_order")

    tab(page, "Overview").click()
    page.get_by_label("Search runs").fill("")
    expect(page.get_by_role("region", name="Models")).to_contain_text("2,000 → 200")
    expect(page.get_by_role("region", name="Tools")).to_contain_text("1 (100%)")
    expect(page.get_by_role("region", name="Runs by day").locator(".day .failed")).to_have_count(1)


def test_the_browser_signs_in_with_a_token(page, store, axe):
    run = RunFile(store, age=0)
    with Inspector(store, run.id, port=0, open=False, tokens=SharedToken("a-made-up-token")) as on:
        page.goto(on.url)
        page.get_by_label("Token").fill("the-wrong-token")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("unknown")
        assert axe() == []
        page.get_by_label("Token").fill("a-made-up-token")
        page.keyboard.press("Enter")
        expect(page.get_by_text("The program has started")).to_be_visible()
        run.tool("seen_live")
        expect(rows(page, "seen_live")).to_be_visible()
        assert page.evaluate("document.cookie") == ""
    run.finish()


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_axe_finds_no_serious_violation(page, inspector, visit, own_runtime, axe, theme):
    page.emulate_media(color_scheme=theme, reduced_motion="reduce")
    own, found = page.url, {}
    grouped, nested = visit("agents_grouped"), inspector.url_of(visit("agents_nested"))
    for address, ready in {
        f"{nested}?view=graph": ".node",
        f"{nested}?view=explain": ".finding",
        f"{nested}?view=compare&with={grouped}": ".pair",
        f"{own}?span=2": ".candidate",
        f"{own}?span=3&view=store": ".node.lit",
        f"{inspector.url}#/?q=a": ".hit",
        f"{inspector.url}#/problems": ".problem",
        f"{nested}?view=context": ".growth",
        f"{inspector.url}#/overview": ".plot",
        f"{inspector.url}#/groups/thread-42?timeline=on": "[role=tree]",
    }.items():
        page.goto(address)
        expect(page.locator(ready).first).to_be_visible()
        found |= {one: address for one in axe()}
    assert found == {}
