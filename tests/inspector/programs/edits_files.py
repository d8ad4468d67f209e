"""Runs commands and changes files in a git repository that holds `app.py` and `old.txt`."""

import subprocess
from pathlib import Path

import unspool


@unspool.tool
def edit(word):
    Path("app.py").write_text(f"one\n{word}\nthree\nfour\nfive")
    return subprocess.run(["grep", "missing", "app.py"], capture_output=True).returncode


with unspool.span("coder", kind="agent"):
    edit("<b>two</b>")
    line = "seq 300 > numbers.txt; git add app.py; echo counted; echo slowly >&2"
    subprocess.run(line, shell=True, capture_output=True)
    subprocess.run(["cat"], input=b"caf\xe9 au lait", capture_output=True, cwd="docs")
    subprocess.run(["printf", r"\377\000"], capture_output=True)
    subprocess.Popen(["true"]).wait()

Path("pictures").mkdir(exist_ok=True)
Path("pictures/logo.bin").write_bytes(b"\0\1\2" * 50)
Path(".env").write_text("COLOUR=blue")
Path("old.txt").unlink()
