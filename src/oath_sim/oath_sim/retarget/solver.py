"""The solver, cheapest first: one rollout of the policy, a batch of its samples, and only then firming and search."""

from pathlib import Path

from oath_sim.control.policy import Policy
from oath_sim.control.weights import SHIPPED, read_weights
from oath_sim.errors import InputError, OutOfReach
from oath_sim.reference.reference import Reference
from oath_sim.retarget.budget import Budget
from oath_sim.retarget.grasp_solver import solve_grasp_by_grasp
from oath_sim.retarget.optimizer import GOOD
from oath_sim.retarget.options import AUTO, Options
from oath_sim.retarget.policy_solver import PolicySolver, examine
from oath_sim.retarget.solution import Progress, References, Solution, first_candidate, no_progress
from oath_sim.scene.cell import Cell, robot_of

_POLICY_SHARE = 0.2  # of the progress that is reported
_WORTH = 0.2  # the share of perturbed worlds by which a firmed grasp must do better than the policy's to replace it


def policy_for(cell: Cell, options: Options) -> Policy | None:
    """The user's, or else the shipped one if it is for this robot."""
    if options.method not in ("policy", "auto"):
        return None
    weights = read_weights(Path(options.policy or SHIPPED))
    if not options.policy and weights.robot != robot_of(cell).name:
        return None
    policy = Policy(weights)
    weights.check_robot(robot_of(cell))
    return policy


def find_solution(
    references: References, policy: Policy | None, cell: Cell, options: Options, report: Progress = no_progress
) -> Solution:
    """Raises what `references` raises, unless only one kind of reference is out of reach."""
    own, held, budget = None, 0.0, None
    if policy and (reference := _policy_reference(references, policy, options)) is not None:
        solver = PolicySolver(policy, reference, cell, options)
        report("policy", 0.0)
        own = solver.rollout()
        if options.method == "policy":
            return own
        if reference.reachable:
            held = solver.rated(own)
            budget = Budget.of(options.budget, reference, cell)
            own, held = solver.improved(own, held, budget, lambda done: report("samples", _POLICY_SHARE * done))
            if held >= GOOD or (budget := budget.given(own.leg.verdict.success)).spent:
                return own
    try:
        source = references("firmed" if options.reference == AUTO else options.reference)
    except (InputError, OutOfReach):
        if own:
            return own
        raise
    budget = budget or Budget.of(options.budget, first_candidate(source).reference, cell)
    firmed = solve_grasp_by_grasp(
        source, cell, options, budget, lambda stage, done: report(stage, _POLICY_SHARE + (1 - _POLICY_SHARE) * done)
    )
    if own and own.leg.verdict.success:
        return firmed if firmed.leg.verdict.success and examine(firmed, options) >= held + _WORTH else own
    says_more = own and (own.settled or not firmed.verifier.reference.reachable)
    return own if own and says_more and not firmed.settled else firmed


def _policy_reference(references: References, policy: Policy, options: Options) -> Reference | None:
    """None where it is out of reach, and a firmed grasp may yet be within it."""
    try:
        source = references(policy.reference if options.reference == AUTO else options.reference)
    except (InputError, OutOfReach) as error:
        if options.method == "policy" or not isinstance(error.__cause__ or error, OutOfReach):
            raise
        return None
    return first_candidate(source).reference
