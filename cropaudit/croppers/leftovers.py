"""Leave no process and no picture behind, even when the run itself is killed.

As a script, this waits for its standard input to close, as it does when the run dies, and then clears up
after one worker. It takes a process of its own: native code that hangs can stop every thread of the worker.
"""

import contextlib
import os
import shutil
import signal
import sys
import tempfile

SCRATCH = "CROPAUDIT_WORKER_FOLDER"


def scratch_folder() -> "tempfile.TemporaryDirectory[str]":
    """In a worker, it lies in the folder that is deleted however the worker ends."""
    return tempfile.TemporaryDirectory("", "cropaudit-", os.environ.get(SCRATCH), ignore_cleanup_errors=True)


def kill_with_children(pid: int) -> None:
    import psutil

    family = []
    with contextlib.suppress(psutil.Error):
        family = [*(parent := psutil.Process(pid)).children(recursive=True), parent]
    for process in family:
        with contextlib.suppress(psutil.Error):
            process.kill()


def clear_up(worker: int, folder: str) -> None:
    kill_with_children(worker)
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(worker, signal.SIGKILL)  # Those whose parent crashed are still in the worker's group.
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    sys.stdin.read()
    clear_up(int(sys.argv[1]), sys.argv[2])
