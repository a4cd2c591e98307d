"""Locks on file systems where flock is local to a node, or absent."""

import errno
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import agentlab
from agentlab.runs.launching import commands
from agentlab.runs.launching.watcher import Watcher
from agentlab.support import locks
from own_task import TASK, own_task  # noqa: F401
from support import assert_same_run, posix, run_in

LEASE = Path("run/.hydra/lease")
LONGER = "learner.generations=4"


def absent(*_):
    raise OSError(errno.ENOSYS, "Function not implemented")


@pytest.fixture(autouse=True, params=[lambda *_: None, absent], ids=["node-local", "absent"])
def flock(request, monkeypatch):
    if sys.platform != "win32":
        monkeypatch.setattr("fcntl.flock", request.param)
    monkeypatch.setattr(locks, "HEARTBEAT_SECONDS", 0.05)


@contextmanager
def another_node():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "gethostname", lambda: "another-node")
        yield


class During(Watcher):
    """Does something after a run's next step."""

    def __init__(self, action):
        self.actions = [action]

    def step(self, done, metrics):
        while self.actions:
            self.actions.pop()()


@pytest.mark.usefixtures("own_task")
def test_a_live_run_is_running_on_every_node():
    def look():
        with another_node():
            assert agentlab.Run("run").status == "running"
            with pytest.raises(agentlab.UserError, match="Another process is working on run"):
                agentlab.resume("run")

    run_in("run", *TASK)
    commands.resume(Path("run"), [LONGER], During(look))
    assert not LEASE.exists()


@pytest.mark.usefixtures("own_task")
@pytest.mark.parametrize("where", ["this node", "another node", "another node, long ago"])
def test_a_killed_run_can_be_resumed(monkeypatch, where):
    def kill():
        left.update({path: path.read_bytes() for path in (LEASE, Path("run/result.json"))})
        raise KeyboardInterrupt

    left = {}
    if where == "another node":
        monkeypatch.setattr(locks, "LEASE_SECONDS", 1.0)
    run_in("run", *TASK)
    with pytest.raises(KeyboardInterrupt):
        commands.resume(Path("run"), [LONGER], During(kill))
    if where == "this node":
        gone = subprocess.Popen([sys.executable, "-S", "-c", ""])
        gone.wait()
        mine, killed = f"pid={os.getpid()}\n", f"pid={gone.pid}\n"
    else:
        mine, killed = f"host={socket.gethostname()}", "host=another-node"
    assert mine.encode() in left[LEASE]
    for path, content in left.items():
        path.write_bytes(content.replace(mine.encode(), killed.encode()))
    if where != "this node":
        os.utime(LEASE, (time.time() - (86_400 if "long ago" in where else 2),) * 2)
    assert agentlab.Run("run").status == "interrupted"
    agentlab.resume("run")
    run_in("whole", *TASK, LONGER, "schedule_length=2")
    assert_same_run("whole", "run")


@posix
@pytest.mark.usefixtures("own_task")
def test_a_process_that_has_lost_the_run_writes_no_more():
    def taken_over():
        time.sleep(locks.HEARTBEAT_SECONDS)
        LEASE.unlink()
        with another_node():
            agentlab.resume("run")
        written.update({path: path.read_bytes() for path in Path("run").glob("*.*") if path.is_file()})

    written = {}
    run_in("run", *TASK)
    with pytest.raises(agentlab.UserError, match="took over"):
        commands.resume(Path("run"), [LONGER], During(taken_over))
    assert agentlab.Run("run").status == "done"
    assert written == {path: path.read_bytes() for path in written}


def test_a_cache_is_filled_once():
    fills = []

    def use():
        with agentlab.locked("cache.lock"):
            if not fills:
                time.sleep(0.05)
                fills.append(1)

    threads = [threading.Thread(target=use) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert fills == [1]
