"""`plot.py FIGURES.json` draws docs/images/spans.png from `run.py --peers --json`.

It needs matplotlib, which MLflow's environment under `.peers/` has.
"""

import json
import re
import sys
from pathlib import Path

import matplotlib.pyplot as plt

PICTURE = Path(__file__).resolve().parent.parent / "docs" / "images" / "spans.png"
TITLES = ("CPU per tool span (200 B)", "CPU per model span (10 kB)")
PEER = "OpenTelemetry SDK"


def ratios(figures: list[dict], title: str) -> dict[str, float]:
    pattern = re.compile(rf"{re.escape(title)}, (.*), against the {PEER}")
    found = {name[1]: f["value"] for f in figures if (name := pattern.fullmatch(f["what"]))}
    return dict(sorted((found | {PEER: 1.0}).items(), key=lambda item: -item[1]))


def main(path: str) -> None:
    figures = json.loads(Path(path).read_text())
    picture, panels = plt.subplots(1, 2, figsize=(11, 3.2), sharex=True, layout="constrained")
    for panel, title in zip(panels, TITLES, strict=True):
        values = ratios(figures, title)
        for row, (name, value) in enumerate(values.items()):
            panel.plot(value, row, "o", color="#1547bc" if "unspool" in name else "#777777")
            panel.annotate(f"{value:.2g}×", (value, row), (7, -3), textcoords="offset points")
        panel.set_yticks(range(len(values)), list(values))
        panel.set(title=title, xscale="log", xlabel=f"times the {PEER}; less is better")
        panel.margins(x=0.15)
        panel.grid(axis="y", color="#eeeeee")
        panel.spines[["top", "right"]].set_visible(False)
    picture.savefig(PICTURE, dpi=110)


if __name__ == "__main__":
    main(sys.argv[1])
