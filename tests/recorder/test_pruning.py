import os
import subprocess
import sys

from run_files import refund_run
from support import write_program

import unspool

PROGRAM = """
    import threading
    import unspool

    for number in range(20):
        with unspool.run(f"run {number}"), unspool.span("work", input=str(number) * 2000):
            pass
    print(threading.active_count())
"""


def record(tmp_path, **settings):
    command = [sys.executable, write_program(tmp_path, PROGRAM)]
    result = subprocess.run(
        command, env=os.environ | settings, capture_output=True, text=True, check=True
    )
    assert (result.stdout, result.stderr) == ("1\n", "")


def test_the_age_setting_applies_by_itself(store, tmp_path):
    old, young = refund_run(store, age=40 * 86400), refund_run(store, age=86400)
    record(tmp_path, UNSPOOL_PRUNE_OLDER_THAN="30d")
    assert not old.path.exists() and young.path.exists() and len(unspool.runs()) == 21


def test_the_size_setting_holds_when_the_program_has_ended(store, tmp_path):
    record(tmp_path, UNSPOOL_PRUNE_MAX_SIZE="20kB")
    assert sum(path.stat().st_size for path in store.glob("runs/*/*")) <= 20_000
    assert unspool.runs()[0].name == "run 19"
