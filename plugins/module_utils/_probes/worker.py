"""A process of the probe. A fault poisons a whole process, so the next step gets a fresh one."""

from __future__ import annotations

import math
import time
from typing import Any

from .._base.isolate import Child, IsolationError
from .._gpu.cuda import Cuda
from .._gpu.hip import Hip
from .._gpu.records import RuntimeLibrary, RuntimeStart
from .exercises import Exercises, Result, outcome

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
        """Queue a call whose result is not needed. If it fails, so does the next one."""
        if self._child is None:
            self._child = Child(Exercises(self._runtime))
        self._child.begin(method, *arguments)
        self._unanswered += 1

    def load(self) -> RuntimeLibrary:
        """Raises IsolationError."""
        return self._call("load", limit=math.inf)

    def initialize(self) -> RuntimeStart:
        """Raises IsolationError."""
        return self._call("initialize", limit=math.inf)

    def _call(self, method: str, *arguments: object, limit: float) -> Any:
        self.begin(method, *arguments)
        result = None
        try:
            while self._child and self._unanswered:
                left = max(self._deadline - time.monotonic(), 0)
                self._unanswered -= 1
                result = self._child.result(min(left, limit))
        except IsolationError:
            self.close()
            raise
        return result

    def step(self, method: str, *arguments: object) -> Result:
        """The outcome of one exercise; never raises."""
        if time.monotonic() >= self._deadline:
            return outcome("not_tested", OUT_OF_TIME)
        try:
            if self._child is None:
                self.begin("load")
                started = self.initialize()
                if started["code"]:
                    self.close()
                    return outcome("not_tested", f"the driver did not start again after a fault: {started['message']}")
            return self._call(method, *arguments, limit=self._step_timeout)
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
