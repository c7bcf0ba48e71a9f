"""site.yml's proof of one node, after its stack has changed."""

from __future__ import annotations

from ..._components.registry import COMPONENTS
from ..._model.history import Inspection
from ..._model.proof import RDMA
from .kept import STACK, changed_since, coverage, kept_proofs
from .notes import Notes
from .participant import Participant
from .ranks.members import wanted_tests
from .tests import PREFIX, own_tests


def prove_alone(host: str, participant: Participant, time: str, rebooted: bool) -> None:
    """Does nothing, and runs no module, where nothing has changed."""
    notes = Notes(host)
    if not (inspection := notes.readable) or notes.failures or inspection["builder"] == "only":
        return
    names = [name for name in own_tests(wanted_tests(inspection), inspection["settings"]) if name != RDMA]
    if not names or not _is_due(notes, inspection, names, rebooted):
        return
    from .conductor import Conductor  # only here, since most runs prove nothing

    # The node may be drained, so Slurm would not grant it.
    inspection["settings"][f"{PREFIX}launcher"] = "ansible"
    notes.inspection = inspection
    participant.survey(inspection, names)
    Conductor([host], notes, time, keeping=True).begin()
    while Conductor([host], notes, time, keeping=True).pair(forks=1)["pairs"]:
        participant.do("send")
        participant.do("collect")
    if tested := notes.tested:
        # A job that has started meanwhile delays the proof, and no change.
        tested["findings"] = [finding for finding in tested["findings"] if finding["id"] != "deferred"]
        tested["not_tested"] = [text for text in tested["not_tested"] if " between nodes: " not in text]
        notes.tested = tested


def _is_due(notes: Notes, inspection: Inspection, names: list[str], rebooted: bool) -> bool:
    now = coverage(inspection)
    if (tested := notes.tested) and (proofs := tested["proofs"].values()):  # by the gate of a rollout
        return any(changed_since(proof, now) for proof in proofs)
    applied = {*notes.read("applied"), *notes.instructions["steps"]}
    if rebooted or any(not COMPONENTS[name].fleet_wide for name in applied):
        return True
    # It failed last time, or the stack changed in a run that could not prove it.
    kept = kept_proofs(inspection).values()
    return any(
        STACK in changed_since(proof, now) or any(finding["severity"] == "error" for finding in proof["findings"])
        for proof in kept
        if proof["test"] in names and not proof["across_nodes"]
    )
