"""Processes that live some of the lives of an experiment with Python parts, which threads could not speed up."""

import os
import signal
import threading
from dataclasses import replace
from typing import Any

import numpy as np
from joblib.externals.loky.backend import get_context

from agentlab.engine.work import Work
from agentlab.experiment.parallel.blocks import live_through, portion
from agentlab.experiment.parallel.shipping import Parcel, unpack
from agentlab.support.arrays import Array
from agentlab.support.processes import deaf_children, wait_for_end

_IDLE_SECONDS = 300


class CannotHelpError(Exception):
    """The worker failed or is gone. What it was given is still to be done."""


class Worker:
    """One process, started when it is first needed. Hold `lock` to use it.

    `proven` and `unfit` are the digests of the parcel on which it has given, or has failed to give, the same results as
    this process.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.proven = self.unfit = self._holds = b""
        self._process: Any = None
        self._pipe: Any = None

    def take(self, parcel: Parcel) -> None:
        """Have the process ready to run the parcel's engine."""
        if not (self._process and self._process.is_alive()):
            self._start()
        if self._holds != parcel.digest:
            self._holds = b""
            self._ask(parcel.content)
            self._holds = parcel.digest

    def live(self, work: Work, blocks: range) -> tuple[Array, Array]:
        """The results and the endings of those blocks, with the engine that it has taken."""
        return self._ask(portion(work, blocks))

    def _start(self) -> None:
        context, self._holds = get_context("loky"), b""
        self._pipe, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs, os.getpid()), daemon=True)
        try:
            with theirs, deaf_children():
                process.start()
        except (OSError, AssertionError) as error:  # the second if this process is a daemon, which may have no children
            raise CannotHelpError from error
        self._process = process

    def _ask(self, request: Any) -> Any:
        try:
            self._pipe.send(request)
            failure, answer = self._pipe.recv()
        except (OSError, EOFError) as error:
            raise CannotHelpError from error
        if failure:
            raise CannotHelpError(failure)
        return answer


def _serve(pipe: Any, parent: int) -> None:
    def follow() -> None:
        wait_for_end(parent)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    threading.Thread(target=follow, daemon=True).start()
    engine: Any = None
    try:
        while pipe.poll(_IDLE_SECONDS):
            request, answer = pipe.recv(), None
            try:
                if isinstance(request, bytes):
                    (engine := unpack(request)).prepare()
                else:
                    work = replace(request, results=np.array(request.results), endings=np.array(request.endings))
                    live_through(engine, work)
                    answer = work.results, work.endings
            except Exception as error:  # the parent does that part itself, and so meets any real error first hand
                pipe.send((repr(error), None))
            else:
                pipe.send(("", answer))
    except (OSError, EOFError):  # the parent is gone
        return
