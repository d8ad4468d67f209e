import concurrent.futures
import pickle
import sys
import traceback
from types import SimpleNamespace

import pytest

import unspool


@pytest.mark.skipif(sys.version_info < (3, 14), reason="InterpreterPoolExecutor is of Python 3.14")
def test_a_pool_of_interpreters_works_inside_a_run(lab):
    with unspool.run(), concurrent.futures.InterpreterPoolExecutor(1) as pool:
        assert pool.submit(abs, -3).result() == 3


def test_a_pool_of_interpreters_is_given_the_task_itself(lab, monkeypatch):
    class Pool(concurrent.futures.ThreadPoolExecutor):
        def _adjust_thread_count(self):
            self.sent = pickle.dumps(self._work_queue.get().fn)

    if sys.version_info >= (3, 14):
        pytest.skip("the real pool is tested")
    module = SimpleNamespace(InterpreterPoolExecutor=Pool)
    monkeypatch.setitem(sys.modules, "concurrent.futures.interpreter", module)
    with unspool.run(), Pool(1) as pool:
        pool.submit(abs, -3)
    assert pickle.loads(pool.sent) is abs


def test_the_traceback_of_a_pools_task_has_no_frame_of_ours(lab):
    with unspool.run(), concurrent.futures.ThreadPoolExecutor(1) as pool:
        future = pool.submit(lambda: 1 / 0)
        with pytest.raises(ZeroDivisionError) as raised:
            future.result()
    names = {frame.name for frame in traceback.extract_tb(raised.tb)[1:]}
    assert names == {"result", "__get_result", "run", "<lambda>"}
