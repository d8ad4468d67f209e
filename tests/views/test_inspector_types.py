import runpy

from support import ROOT


def test_the_typescript_types_are_those_of_the_python_answers():
    script = runpy.run_path(str(ROOT / "scripts" / "inspector_types.py"))
    written = script["FILE"].read_text(encoding="utf-8")
    assert written == script["source"](), "run `python scripts/inspector_types.py`"
