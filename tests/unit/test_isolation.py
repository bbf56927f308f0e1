"""The worker process in which `test` and `tune` run kernels."""

import operator
import os
import signal
import subprocess
import sys
from contextlib import closing

import pytest

from shadergen.workers.worker import Worker, WorkerLost

pytestmark = pytest.mark.usefixtures("new_interpreters")


def test_a_worker_keeps_its_state_and_passes_errors_on():
    with closing(Worker(dict)) as worker:
        worker.run(operator.setitem, "a", 1)
        with pytest.raises(KeyError):
            worker.run(operator.getitem, "b")
        assert worker.run(operator.getitem, "a") == 1


@pytest.mark.posix
def test_a_crash_or_a_hang_ends_only_that_job():
    with closing(Worker(os.getpid)) as worker:
        first = worker.run(int)
        with pytest.raises(WorkerLost, match="SIGSEGV"):
            worker.run(os.kill, signal.SIGSEGV)
        with pytest.raises(WorkerLost, match="hung"):
            worker.run(os.kill, signal.SIGSTOP, seconds=0.2)
        last = worker.run(int)
    assert first != last
    with pytest.raises(ProcessLookupError):
        os.kill(last, 0)


@pytest.mark.parametrize("ending", [9, signal.SIGINT])
@pytest.mark.posix
def test_a_busy_worker_ends_with_its_parent(ending):
    program = """if True:
        import signal
        from shadergen.workers.worker import Worker
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        job = "import time; print('busy', flush=True); time.sleep(600)"
        Worker(str, job).run(exec)
    """
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE) as parent:
        assert parent.stderr.readline() == b"busy\n"
        parent.send_signal(ending)
        parent.communicate(timeout=60)  # the worker holds this pipe for as long as it lives
