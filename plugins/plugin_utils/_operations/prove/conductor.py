"""The fleet's side of the tests, between the nodes' steps. The tests run one after another, each in rounds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from typing import TypedDict

from ....module_utils._base.finding import Finding, has_error
from ..._config.settings import SettingError, resolve
from ..._model.history import host_of
from ..._model.proof import RDMA, NodeResult, Verdict
from ..._model.report import Proof
from ..._planning.planner import bad_setting
from ..._store.state import State
from .campaign import Campaign, Progress
from .leaving import Failed, LeftOut
from .notes import Notes
from .pairing import MOST_FOR_ALL_PAIRS
from .ranks import outcome as rank_outcome
from .ranks.records import Admission
from .ranks.trial import RankTrial
from .rdma import outcome as rdma_outcome
from .rdma.members import PREFIX, options_of
from .rdma.trial import Trial
from .tests import TESTS


class Round(TypedDict):
    test: str | None
    pairs: int  # groups of any size
    servers: bool


class Conductor:
    """With keeping, the nodes get verdicts to keep, and nobody fails for a fault that may be a partner's."""

    def __init__(self, hosts: Sequence[str], state: State, time: str, keeping: bool) -> None:
        self._hosts, self._campaign, self._time, self._keeping = hosts, Campaign(state.folder), time, keeping
        self._progress = self._campaign.progress
        kind = Trial if self._progress["label"] == RDMA else RankTrial
        self._trials: list[Trial | RankTrial] = [kind(**trial) for trial in self._progress["trials"]]

    def begin(self) -> int:
        """Returns the most rounds that the fabric test can take."""
        notes = [Notes(host) for host in self._hosts]
        labels = dict.fromkeys((label, own.environment) for own in notes for label in own.rank_admissions)
        if any(RDMA in tested["tests"] for own in notes if (tested := own.tested)):
            labels[RDMA, None] = None
        ahead = sorted(labels, key=lambda test: TESTS.index(test[0].split()[0]))
        self._campaign.progress = Progress(ahead=ahead, label=None, environment=None, trials=[], proofs=[], fabric=None)
        return self._rdma_trial().most_rounds

    def pair(self, forks: int) -> Round:
        """Take in the last round, and plan the next. One without pairs is the end."""
        self._take_in()
        while not self._next_round() and self._next_test():
            pass
        assigned = {host: own for trial in self._trials for host, own in trial.assignments(forks).items()}
        for host in self._hosts:
            Notes(host).assigned = assigned.get(host, {})
        self._save()
        label = self._progress["label"]
        return Round(test=label, pairs=sum(len(trial.running) for trial in self._trials), servers=label == RDMA)

    def judge(self) -> Progress:
        self._take_in()
        while self._next_test():
            pass
        self._save()
        return self._progress

    def _save(self) -> None:
        self._campaign.progress = {**self._progress, "trials": [asdict(trial) for trial in self._trials]}

    def _take_in(self) -> None:
        label = self._progress["label"] or ""
        for trial in (trial for trial in self._trials if trial.running):
            for host, reason in trial.take_in(lambda host: Notes(host).assigned).items():
                Notes(host).leave(label, reason)
            trial.gone = [host for host in trial.nodes if Notes(host).why_left(label) is not None]

    def _next_round(self) -> bool:
        for trial in self._trials:
            trial.next_round()
        return any(trial.running for trial in self._trials)

    def _next_test(self) -> bool:
        """Close this test. Returns whether there is another."""
        for trial in self._trials:
            self._close(trial)
        label, environment = self._progress["ahead"].pop(0) if self._progress["ahead"] else (None, None)
        self._progress["label"], self._progress["environment"] = label, environment
        self._trials = [] if label is None else [self._rdma_trial()] if label == RDMA else [*self._rank_trials(label)]
        return label is not None

    def _close(self, trial: Trial | RankTrial) -> None:
        results: dict[str, tuple[NodeResult, list[Verdict]]]
        if isinstance(trial, Trial):
            self._progress["fabric"] = rdma_outcome.fleet_record(trial)
            self._progress["proofs"] += rdma_outcome.proofs(trial, self._time)
            records = rdma_outcome.node_records(trial)
            results = rdma_outcome.to_keep(trial, records, self._time) if self._keeping else _bare(records)
        else:
            self._progress["proofs"] += map(self._in_environment, rank_outcome.proofs(trial, self._time))
            results = rank_outcome.node_results(trial, self._time)
        for host, (result, verdicts) in results.items():
            Notes(host).add(result, verdicts)
            if has_error(map(Finding.from_node, result["findings"])):
                Notes(host).leave_the_rest(f"it failed {self._progress['label']}")

    def _in_environment(self, proof: Proof) -> Proof:
        if name := self._progress["environment"]:
            return {**proof, "environment": name, "hosts": [host_of(key, name) for key in proof["hosts"]]}
        return proof

    def _stays(self, host: str, label: str) -> bool:
        if (why := Notes(host).why_left(label)) is not None:
            Notes(host).add(LeftOut(why).result(label))
        return why is None

    def _rdma_trial(self) -> Trial:
        """The first member's settings stand for the fleet."""
        admitted = {host: admission for host in self._hosts if (admission := Notes(host).rdma_admission)}
        admitted = {host: admission for host, admission in admitted.items() if self._stays(host, RDMA)}
        options = next(iter(admitted.values()))["options"] if admitted else options_of(resolve({}))
        if len(admitted) > MOST_FOR_ALL_PAIRS and options["pairs"] == "all":
            error = f"{PREFIX}pairs=all takes {MOST_FOR_ALL_PAIRS} nodes, not {len(admitted)}; use --limit"
            for host in admitted:
                Notes(host).leave(RDMA, Failed(bad_setting(SettingError(error))))
                Notes(host).rdma_admission = None
            admitted = {}
        return Trial({host: admission["member"] for host, admission in admitted.items()}, options)

    def _rank_trials(self, label: str) -> list[RankTrial]:
        """Only like nodes meet, and one environment at a time. The first one's settings stand for them all."""
        kinds: dict[str, dict[str, Admission]] = defaultdict(dict)
        for host in (host for host in self._hosts if Notes(host).environment == self._progress["environment"]):
            if (admission := Notes(host).rank_admissions.get(label)) and self._stays(host, label):
                kinds[admission["member"]["kind"]][host] = admission
        return [
            RankTrial({host: one["member"] for host, one in alike.items()}, next(iter(alike.values()))["options"])
            for alike in kinds.values()
        ]


def _bare(records: dict[str, NodeResult]) -> dict[str, tuple[NodeResult, list[Verdict]]]:
    return {host: (record, []) for host, record in records.items()}
