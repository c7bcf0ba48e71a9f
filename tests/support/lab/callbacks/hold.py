"""An Ansible callback that holds the controller after a task, so that a test can strike exactly there."""

import json
import os
import re
import time

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "hold"

    def v2_runner_on_ok(self, result):
        order, task = json.loads(os.environ["LAB_HOLD"]), result.task_name.rpartition(" : ")[2]
        if re.search(order["after"], task) and task not in order["but"]:
            self._display.display(f"HELD AFTER {task}.")
            while not os.path.exists(order["release"]):
                time.sleep(0.05)
