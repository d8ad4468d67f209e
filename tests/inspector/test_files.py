"""Commands and changed files."""

import re
import subprocess
from pathlib import Path

import pytest
from on_page import button, node, rows, section, selected, tab
from playwright.sync_api import expect
from run_files import RunFile
from support import cli

import unspool

PROGRAM = Path(__file__).parent / "programs" / "edits_files.py"
HOSTILE = " </script><img src=x onerror=alert(1)> a+b%20&c?#東京 "


@pytest.fixture
def edited(tmp_path):
    project = tmp_path / "project"
    (project / "docs").mkdir(parents=True)
    (project / "app.py").write_text("one\ntwo\nthree\nfour\n")
    (project / "old.txt").write_text("gone\n")
    subprocess.run("git init -q && git add .", shell=True, cwd=project, check=True)
    done = cli("run", PROGRAM, cwd=project)
    assert done.returncode == 0, done.stderr
    return unspool.load("last")


def write(run, span, path, *lines):
    diff = f"@@ -0,0 +1,{len(lines)} @@\n" + "".join(f"+{line}\n" for line in lines)
    after = {"type": "file", "size": 1}
    run.note(span, "file", path=path, after=after, in_project=True, diff=diff, added=len(lines))


def listed(page):
    return page.locator(".file-row .path")


def change(page, path):
    return page.locator(".file-change").filter(has=page.get_by_text(path, exact=True))


def test_commands_and_diffs_are_shown_where_they_happened(page, show, edited, axe):
    show(edited)
    expect(page.locator(".headline .status")).to_have_text("ok")
    expect(page.locator("button.problems")).to_have_count(0)
    paths = ["app.py", "numbers.txt", "pictures/logo.bin", ".env", "old.txt"]
    expect(page.locator(".file-change .path")).to_have_count(len(paths))
    expect(change(page, ".env")).to_contain_text("no content: it may hold a credential")
    expect(change(page, "pictures/logo.bin")).to_contain_text("150 B; not text")
    expect(change(page, "old.txt").locator(".minus .long-text")).to_have_text("gone")
    expect(page.locator("aside")).not_to_contain_text(re.compile(r"[Pp]roof|digest|\.git/"))

    rows(page, "coder").click()
    expect(page.locator(".file-change .path")).to_have_text(paths[:2])
    lines = ["2\N{MINUS SIGN}two", "2+<b>two</b>", "5+five", "No newline at end of file"]
    expect(change(page, "app.py").locator(".diff-line")).to_have_text(lines)
    expect(change(page, "numbers.txt")).to_contain_text("281 more lines")
    button(change(page, "numbers.txt"), "Show all").click()
    expect(change(page, "numbers.txt").locator(".diff-line")).to_have_count(300)

    button(change(page, "numbers.txt"), "row 4").click()
    expect(selected(page)).to_contain_text("seq 300 > numbers.txt; git add")
    expect(section(page, "Stdout")).to_contain_text("counted")
    expect(section(page, "Stderr")).to_contain_text("slowly")
    expect(section(page, "Fork the run from here")).to_contain_text("--from 4")
    tab(page, "Files").click()
    expect(listed(page)).to_have_text(sorted(paths))
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        for name in ("old.txt", "numbers.txt"):
            listed(page).get_by_text(name).click()
            expect(section(page, "Chosen file")).to_contain_text(name)
            assert axe() == []

    rows(page, "cat").click()
    expect(section(page, "Command")).to_contain_text("Folderdocs")
    expect(section(page, "Input")).to_contain_text(r"caf\xe9 au lait")
    rows(page).filter(has_text="printf").click()
    expect(section(page, "Stdout")).to_contain_text("[application/octet-stream, 2 B]")
    rows(page, "grep missing app.py").click()
    expect(section(page, "Command")).to_contain_text("Exit status1")
    rows(page, "true").click()
    expect(section(page, "Command")).to_contain_text("it runs again: its output was not kept")
    expect(section(page, "Fork the run from here")).to_have_count(0)

    page.get_by_label("Show", exact=True).select_option("Commands")
    expect(page.locator(".timeline .tally")).to_have_text("hit 5 of 5")
    tab(page, "Graph").click()
    expect(node(page, "grep")).to_be_visible()


def test_a_replay_has_the_receipt_that_the_terminal_printed(page, open_run, edited, axe):
    printed = cli("replay", edited.id, cwd=edited.info["cwd"]).stderr
    open_run(unspool.load(re.search(r"unspool show (\w+)", printed)[1]))
    headline = re.search(r"replay of .*", printed)[0]
    assert "1 ran again" in headline
    for words in (headline, re.search(r"files: .*", printed)[0], "ran again: true"):
        expect(section(page, "Receipt")).to_contain_text(words)
    assert axe() == []
    expect(rows(page, "true").locator(".mark")).to_have_text(["ran again"])
    rows(page, "true").click()
    expect(section(page, "Command")).to_contain_text("Ran againits output was not kept")


def test_names_and_lines_of_files_stay_text(page, store, show):
    run = RunFile(store)
    command = run.start("command", "sh", input={"command": HOSTILE})
    write(run, command, HOSTILE, HOSTILE, "data:image/png;base64,AAAA")
    run.note(command, "file", path=7)
    run.end(command, output={"stdout": HOSTILE})
    show(run.finish())
    tab(page, "Files").click()
    listed(page).click()
    for title in ("Chosen file", "Command", "Stdout"):
        expect(section(page, title).locator(".long-text").first).to_have_text(HOSTILE)
    expect(page.locator("#app img")).to_have_count(0)


def test_a_long_list_grows_live_and_leads_to_each_diff(page, store, open_run):
    run = RunFile(store, age=0)
    agent = run.start("agent", "coder")
    tool = run.start("tool", "generate", parent=agent)
    open_run(run, f"span={agent}")
    expect(section(page, "Totals")).to_be_visible()
    write(run, tool, "first.txt", "early")
    expect(section(page, "Changed files")).to_contain_text("early")

    tab(page, "Files").click()
    expect(listed(page)).to_have_text(["first.txt"])
    for number in range(10_000):
        write(run, tool, f"made/{number:05}.txt", f"line of {number}")
    write(run, None, "outside.txt", "of no span")
    expect(page.locator(".files .tally")).to_have_text("10,002 changed files")
    assert listed(page).count() < 50

    page.get_by_label("Filter files").fill("09876")
    listed(page).get_by_text("made/09876.txt").click()
    expect(selected(page)).to_contain_text("generate")
    expect(section(page, "Chosen file")).to_contain_text("line of 9876")
    page.reload()
    expect(listed(page).get_by_text("made/09876.txt")).to_be_in_viewport()

    page.get_by_label("Filter files").fill("outside")
    listed(page).get_by_text("outside.txt").click()
    expect(selected(page)).to_have_count(0)
    expect(section(page, "Chosen file")).to_contain_text("of no span")
    run.finish()
