"""Record the demo's program, and save the inspector's view of it as the picture in the docs."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import unspool

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests" / "scenarios"))

import check  # noqa: E402


def main() -> None:
    argv = [sys.executable, "-m", "unspool", "run", "--no-upload", "examples/support.py"]
    with check.launch(argv, cwd=ROOT, delay=0.6) as program:
        program.result()
    with unspool.serve("last", port=0, open=False, wait=False) as inspector, sync_playwright() as p:
        browser = p.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1360, "height": 944}, device_scale_factor=2)
        page.goto(f"{inspector.url}?view=graph&span=15")
        page.wait_for_selector(".node.selected")
        page.wait_for_selector(".message.new")
        page.evaluate("document.querySelector('.drawing').style.height = '286px'")
        page.get_by_role("button", name="Fit the graph").click()
        page.mouse.move(0, 0)
        page.screenshot(path=ROOT / "docs" / "images" / "inspector.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as store:
        os.environ["UNSPOOL_DIR"] = store
        main()
