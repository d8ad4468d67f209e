import pytest

from unspool import UnspoolError
from unspool.settings import load_settings, settings_with_sources, unknown_variables


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "pyproject.toml"


def test_arguments_win_over_variables_and_those_over_the_file(project, monkeypatch):
    project.write_text('[tool.unspool]\nconsole = true\nredact = ["pii"]\nredact_fields = ["a"]')
    monkeypatch.setenv("UNSPOOL_REDACT_FIELDS", "b, c")
    monkeypatch.setenv("UNSPOOL_CONSOLE", "Yes")
    found = load_settings(console=False)
    assert (found.redact, found.redact_fields, found.console) == (("pii",), ("b", "c"), False)


def test_a_file_as_windows_saves_it_reads_the_same(project):
    project.write_bytes(
        b'\xef\xbb\xbf\r\n[tool.unspool]\r\nRedact = "PII"\r\nno-content = true\r\n'
    )
    assert (load_settings().redact, load_settings().content) == (("pii",), False)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('redcat = "pii"', "unknown setting `redcat`"),
        ('redact = "names"', "`names` is no kind of redaction"),
        ('redact_patterns = ["(a"]', "`(a` is not a regular expression"),
        ('prune_older_than = "soon"', "`soon` is not a duration"),
        ('prune_max_size = "big"', "`big` is not a size"),
        ("console = 3", "neither true nor false"),
        ("console =", "not valid TOML"),
    ],
)
def test_a_bad_setting_is_named(project, line, words):
    project.write_text(f"[tool.unspool]\n{line}\n")
    with pytest.raises(UnspoolError) as caught:
        load_settings()
    assert words in str(caught.value)


def test_a_misspelt_variable_is_an_error(monkeypatch):
    monkeypatch.setenv("UNSPOOL_REDACT_FIELD", "pin")
    with pytest.raises(UnspoolError, match="did you mean UNSPOOL_REDACT_FIELDS"):
        unknown_variables()


def test_each_setting_tells_what_set_it(project, monkeypatch):
    project.write_text('[tool.unspool]\nconsole = true\nredact = ["pii"]\ndebug = true')
    monkeypatch.setenv("UNSPOOL_NO_CONTENT", "1")
    monkeypatch.setenv("UNSPOOL_CONSOLE", "0")
    found = {name: rest for name, *rest in settings_with_sources(debug=False)}
    assert found["redact"] == [("pii",), f"[tool.unspool] of {project}"]
    assert found["console"] == [False, "UNSPOOL_CONSOLE"]
    assert found["content"] == [False, "UNSPOOL_NO_CONTENT"]
    assert found["debug"] == [False, "the arguments"]
    assert found["upload"] == [True, "default"]
    assert tuple(value for value, _ in found.values()) == load_settings(debug=False)
