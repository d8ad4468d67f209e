import shlex

import pytest

from unspool.launch.commands import name_of


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("python3 -W ignore src/agent.py other.py", "agent.py"),
        ("python -m aider calc.py", "aider"),
        ("python -c 'print(1)' a.py", "python"),
        ("aider --message 'Mend it' calc.py", "aider"),
        ("pytest tests/test_agent.py", "pytest"),
        ("claude -p python", "claude"),
        ("codex exec refactor", "codex"),
        ("uv run --with rich aider calc.py", "aider"),
        ("uv run python agent.py", "agent.py"),
        ("env MODE=test poetry run agent.py", "agent.py"),
        ("streamlit run app.py", "app.py"),
        ("node --env-file .env --import tsx agent.ts data.js", "agent.ts"),
        ("npx -y tsx agent.ts", "agent.ts"),
        ("sh -c 'echo secret'", "sh"),
    ],
)
def test_a_run_is_named_after_its_program(command, name):
    assert name_of(shlex.split(command)) == name
