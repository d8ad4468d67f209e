"""The file of `run --inputs`, and the commands that are made from it."""

import signal
import subprocess

import pytest
from support import UNSPOOL, cli

import unspool
from unspool import UnspoolError
from unspool.launch.inputs import commands_from

CLEAN = 'question,topic\n"Hi, {topic} café\nBye",a\n--x; $(id),\n'
ROWS = [{"question": "Hi, {topic} café\nBye", "topic": "a"}, {"question": "--x; $(id)"}]
ASK = ["python", "app.py", "{question}"]


def read(folder, content, template=ASK):
    (folder / "rows").write_bytes(content if isinstance(content, bytes) else content.encode())
    return commands_from(folder / "rows", template)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        'Question \tTopic\n"Hi, {topic} café\nBye"\ta\n--x; $(id)'.encode("utf-16"),
        'sep=;\nQuestion;;\n;;\nquestion;topic;\n"Hi, {topic} café\nBye"; a;\n\n"--x; $(id)";;\n',
        f"```csv\n{CLEAN}question,topic\n```\n",
        '{"Question": "Hi, {topic} café\\nBye", "topic": "a"}\n\n{"question": "--x; $(id)"}',
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    assert read(tmp_path, content) == [([*ASK[:2], row["question"]], row) for row in ROWS]


def test_with_one_column_a_comma_is_text(tmp_path):
    ((command, _),) = read(tmp_path, "question\nHi, you; all\n", ["app", "--q={question}", "{x}y"])
    assert command == ["app", "--q=Hi, you; all", "{x}y"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8"),
        ("prompt,topic\nHi,a", "no column `question`"),
        ("question,topic\nHi, you,a", "line 2 has 3 cells"),
        ('question,topic\nHi,a\n"Bye,b\nOh,c', "line 3: its quotes"),
        ("question,Question\na,b", "two columns"),
        ("question,topic\n,a", "line 2: `question` is empty"),
        ("question\n", "no row"),
        ('{"question": "a"}\n7', "row 2 is no JSON object"),
        pytest.param("question\n" + "x" * 200_000, "too long", id="long"),
        pytest.param("question\n" + "x\n" * 10_001, "over 10,000 rows", id="many"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, words):
    with pytest.raises(UnspoolError, match=words):
        read(tmp_path, content)


@pytest.mark.parametrize(
    "template",
    [
        ["{question}"],
        ["env", "A=1", "bash", "-lc", "python app.py {question}"],
        ["sh", "-c", "--", "python app.py {question}"],
        ["python", "-c", "print('{question}')"],
        ["node", "-e", "ask('{question}')"],
        ["ssh", "box", "ask", "{question}"],
    ],
)
def test_a_value_is_never_code(tmp_path, template):
    with pytest.raises(UnspoolError, match="run as code"):
        read(tmp_path, CLEAN, template)


@pytest.mark.parametrize(
    "start",
    [["sh", "-c", 'ask "$1"', "sh"], ["python", "app.py", "-c"], ["python", "-m", "a", "-c"]],
)
def test_a_value_may_be_an_argument_of_code(tmp_path, start):
    assert read(tmp_path, CLEAN, [*start, "{question}"])[1][0] == [*start, "--x; $(id)"]


@pytest.mark.slow
def test_a_failing_row_stops_nothing_and_no_content_keeps_no_column(tmp_path):
    (tmp_path / "app.py").write_text("import sys; sys.exit(sys.argv[1] == 'one')")
    (tmp_path / "q.csv").write_text("q\none\ntwo\n")
    said = cli("run", "--no-content", "--inputs", "q.csv", "app.py", "{q}", cwd=tmp_path)
    assert said.returncode == 1 and "recorded 2 runs, 1 failed" in said.stderr
    assert [list(run.meta) for run in unspool.runs()] == [["batch"]] * 2


@pytest.mark.slow
def test_a_signal_ends_the_list_though_the_program_catches_it(tmp_path):
    waits = "signal.signal(15, lambda *_: sys.exit()); print(flush=True); time.sleep(60)"
    (tmp_path / "app.py").write_text(f"import signal, sys, time; {waits}")
    (tmp_path / "q.csv").write_text("q\none\ntwo\n")
    command = [*UNSPOOL, "run", "--inputs", "q.csv", "app.py", "{q}"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
    assert (process.returncode, len(unspool.runs())) == (-signal.SIGTERM, 1)
