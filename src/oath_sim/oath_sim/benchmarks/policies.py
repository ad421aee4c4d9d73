"""What a policy's network adds: one rollout beside the same with its output zeroed, and beside the squeeze."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from oath_sim.control.policy import Policy
from oath_sim.control.squeeze import squeezed_command
from oath_sim.control.weights import Weights, read_weights
from oath_sim.demos.dataset import Entry
from oath_sim.errors import OathError
from oath_sim.learning.corpus import role_of
from oath_sim.learning.recipe import Recipe
from oath_sim.learning.rollout import recorded_rollout
from oath_sim.retarget.pipeline import references
from oath_sim.retarget.solution import first_candidate
from oath_sim.scene.cell import Cell
from oath_sim.verdict.verdict import Verdict
from oath_sim.verdict.verification import Verifier
from oath_sim.workers import map_in_order

ZEROED = "output zeroed"
SQUEEZE = "squeeze alone"
_REFUSED = Verdict(False, "refused", "", 0.0, 0.0, paper_success=False)


def held_out_clips(entries: Sequence[Entry], weights: Weights) -> list[Entry]:
    """Those of `train` that the run of these `weights` validated on."""
    data = Recipe.of(weights).data
    return [entry for entry in entries if entry.split in ("", "train") and role_of(entry, data) != "training"]


def zeroed(weights: Weights) -> Weights:
    """With the last layer of the network all zeros."""
    head = f"actor.mlp.layers.{2 * len(Recipe.of(weights).hidden)}."
    return replace(weights, arrays={name: each * (not name.startswith(head)) for name, each in weights.arrays.items()})


def compare_policies(
    entries: Sequence[Entry], objects: Path, paths: Sequence[Path], cell: Cell, jobs: int, advance: Callable[[], object]
) -> dict[str, dict[str, object]]:
    """By the whole rule in the verification world, on the kind of reference that the first of `paths` learned on."""
    for path in paths:
        Policy(read_weights(path))  # a bad file is refused before any work
    rows = []
    for row in map_in_order(partial(_compared, objects, paths, cell), entries, jobs):
        rows.append(row)
        advance()
    return {name: _summary([row.get(name, _REFUSED) for row in rows]) for name in (*map(str, paths), ZEROED, SQUEEZE)}


def clip_verifier(entry: Entry, objects: Path, cell: Cell, stages: str) -> Verifier | None:
    """None for a clip that is refused. Hands are mirrored as needed."""
    try:
        source = references(entry.path, objects, cell, mirror=True, reference=stages)
    except OathError:
        return None
    return Verifier(first_candidate(source).reference.requiring(same_grasp=True), cell)


def rollout_verdict(policy: Policy, verifier: Verifier | None) -> Verdict:
    if not (verifier and verifier.reference.reachable):
        return _REFUSED
    return verifier.verify(*recorded_rollout(policy, verifier.reference, verifier.model, verifier.cell)).verdict


def _compared(objects: Path, paths: Sequence[Path], cell: Cell, entry: Entry) -> dict[str, Verdict]:
    policies = {str(path): Policy(read_weights(path)) for path in paths}
    first = policies[str(paths[0])]
    verifier = clip_verifier(entry, objects, cell, first.reference)
    if not (verifier and verifier.reference.reachable):
        return {}
    policies[ZEROED] = Policy(zeroed(first.weights))
    squeezed = verifier.verify(squeezed_command(verifier.reference, verifier.model, cell)).verdict
    return {name: rollout_verdict(policy, verifier) for name, policy in policies.items()} | {SQUEEZE: squeezed}


def _summary(verdicts: Sequence[Verdict]) -> dict[str, object]:
    tips = [verdict.grasp_error or 0.0 for verdict in verdicts if verdict.success]
    return {
        "clips": len(verdicts),
        "success": np.mean([verdict.success for verdict in verdicts]),
        "paper_rule": np.mean([bool(verdict.paper_success) for verdict in verdicts]),
        "median_fingertips": np.median(tips) if tips else None,
        "failures": dict(Counter(verdict.cause for verdict in verdicts if not verdict.success).most_common()),
    }
