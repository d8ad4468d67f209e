"""Keep measured figures in figures.json, and write the tables of docs/performance.md from those."""

import json
import re
import subprocess
from dataclasses import asdict
from pathlib import Path

from figure import Figure

FIGURES = Path(__file__).resolve().parent / "figures.json"
PAGE = FIGURES.parent.parent / "docs" / "performance.md"
_TABLE = re.compile(r"(<!-- figures: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def save(name: str, figures: list[Figure]) -> None:
    """In place of that benchmark's earlier figures."""
    command = ["git", "rev-parse", "--short=7", "HEAD"]
    commit = subprocess.check_output(command, cwd=FIGURES.parent, text=True).strip()
    kept = json.loads(FIGURES.read_text())
    rounded = [asdict(figure) | {"value": float(f"{figure.value:.4g}")} for figure in figures]
    kept[name] = {"commit": commit, "figures": rounded}
    FIGURES.write_text(json.dumps(kept, indent=1, ensure_ascii=False) + "\n")
    PAGE.write_text(page())


def page() -> str:
    kept = json.loads(FIGURES.read_text())
    return _TABLE.sub(lambda at: at[1] + table(**kept[at[2]]) + at[3], PAGE.read_text())


def table(commit: str, figures: list[dict]) -> str:
    rows = ["| figure | result | measured |", "|---|---|---|"]
    for figure in (Figure(**fields) for fields in figures):
        result = f"{float(f'{figure.value:.3g}'):,g}{figure.unit}"
        rows.append(f"| {figure.what} | {result} | {figure.detail} |")
    return "\n".join(rows) + f"\n\nMeasured at commit {commit}.\n"


if __name__ == "__main__":
    PAGE.write_text(page())
