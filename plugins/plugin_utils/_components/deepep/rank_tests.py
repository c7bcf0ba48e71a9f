"""Which of DeepEP's kernels can run with a number of ranks. roles/deepep/files has the program."""

from __future__ import annotations

from ....module_utils._facts.records import Python
from ..._model.proof import RankTest, Tried
from ..._model.refusals import NotUsable

NORMAL_RANKS = (2, 4, 8)  # on a node; between nodes, only the last


def rank_tests(python: Python, ranks: int) -> list[RankTest]:
    found = python["deepep"]
    if not found:
        raise NotUsable("the environment has no DeepEP")

    def test(function: str, tried: Tried, most_nodes: int = 2) -> RankTest:
        """The sizes of larger groups that DeepEP accepts differ between its commits."""
        return {
            "name": "deepep",
            "variant": function.replace("_", "-"),
            "program": "deepep/files/prove_deepep.py",
            "function": function,
            "ranks": ranks,
            "tried": tried,
            "most_nodes": most_nodes,
        }

    tests, is_v1 = [], found["generation"] == 1
    if is_v1 or "Buffer" in (found["interface"] or ()):
        tried: Tried = "alone" if is_v1 else "nowhere"
        if ranks in NORMAL_RANKS:
            tests.append(test("normal", tried, 2 if ranks == NORMAL_RANKS[-1] and found["links_nvshmem"] else 1))
        if found["links_nvshmem"] and ranks in (1, *NORMAL_RANKS):
            tests.append(test("low_latency", tried))
    if not is_v1:
        tests.append(test("elastic", "nowhere"))
    if not tests:
        raise NotUsable(f"this DeepEP takes 2, 4 or 8 ranks on a node, not {ranks}")
    return tests
