"""A process of the probe. A fault poisons a whole process, so the next step gets a fresh one."""

from __future__ import annotations

import time
from typing import Any

from .._base.isolate import Child, IsolationError
from .._gpu.cuda import Cuda
from .._gpu.hip import Hip
from .exercises import Exercises, outcome

OUT_OF_TIME = "the probe ran out of time"


class Worker:
    """A process that runs Exercises. No step may take all the time, or one hung pair would hide the others."""

    def __init__(self, runtime: Cuda | Hip, deadline: float, step_timeout: float) -> None:
        self._runtime = runtime
        self._deadline = deadline
        self._step_timeout = step_timeout
        self._child: Child | None = None
        self._unanswered = 0

    def begin(self, method: str, *arguments: object) -> None:
        """Queue a call whose result is not needed. If it fails, so does the next call()."""
        if self._child is None:
            self._child = Child(Exercises(self._runtime))
        self._child.begin(method, *arguments)
        self._unanswered += 1

    def call(self, method: str, *arguments: object, patient: bool = False) -> dict[str, Any]:
        """Raises IsolationError. A patient call may use all the time that is left."""
        self.begin(method, *arguments)
        result: dict[str, Any] = {}
        try:
            while self._child and self._unanswered:
                left = max(self._deadline - time.monotonic(), 0)
                self._unanswered -= 1
                result = self._child.result(left if patient else min(left, self._step_timeout))
        except IsolationError:
            self.close()
            raise
        return result

    def step(self, method: str, *arguments: object) -> dict[str, Any]:
        """The outcome of one exercise; never raises."""
        if time.monotonic() >= self._deadline:
            return outcome("not_tested", OUT_OF_TIME)
        try:
            if self._child is None:
                self.begin("load")
                started = self.call("initialize", patient=True)
                if started["code"]:
                    self.close()
                    return outcome("not_tested", f"the driver did not start again after a fault: {started['message']}")
            return self.call(method, *arguments)
        except IsolationError as error:
            if error.kind == "hung" and time.monotonic() >= self._deadline:
                return outcome("not_tested", OUT_OF_TIME)
            return outcome("hung" if error.kind == "hung" else "failed", error.reason)

    def kill(self) -> None:
        if self._child:
            self._child.kill()

    def close(self) -> None:
        if self._child:
            self._child.close()
        self._child, self._unanswered = None, 0
