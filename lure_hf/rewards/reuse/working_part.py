"""Finds the part of some code that its tests need.

Credit is given only for trimmed code that has passed the tests. So checks and documentation cost
nothing, and no work can be hidden in a docstring, a guard, an annotation, a name or a comment.
"""

from lure_hf.rewards.reuse.code import Code
from lure_hf.rewards.reuse.cuts import Cut, Doubt, Trimmed
from lure_hf.sandbox.host.monitor import OUT_OF_CPU_TIME

# The search is bounded by its number of runs, so that a busy machine finds the same cuts.
_MOST_TRIALS = 40
_MOST_ENDLESS_LOOPS = 2  # A cut can leave a loop with no way out, and each such trial is slow.
_MOST_NODES_TRIED = 80_000  # Huge code gets fewer trials, as each trims it anew.


def working_part(
    code: Code, short_enough: int, too_long: float, most: Doubt = Doubt.MUCH
) -> Trimmed | None:
    """The code after every cut that its tests allow, or None if it fails without its comments.

    The search stops once the count of operations is `short_enough`, or sure to be `too_long`.
    It tries no cut with more than the `most` doubt.
    """
    passes = code.trials.passes
    likely = code.up_to(Doubt.LITTLE)
    if likely.operations <= short_enough and passes(likely.tree):
        return likely
    best: Trimmed | None = None
    needed: set[Cut] = set()
    endless_loops = 0
    shortest = code.up_to(most)
    groups, seen = [shortest.cuts], set(shortest.cuts)
    for _ in range(min(_MOST_TRIALS, _MOST_NODES_TRIED // code.size + 1)):
        if shortest.operations >= too_long:
            return shortest
        if not groups or (best and best.operations <= short_enough):
            break
        group, made = groups.pop(0), best.cuts if best else ()
        trial = code.trim({*made, *group}.__contains__)
        if trial.cuts == made:
            continue
        report = code.trials.run(trial.tree)
        endless_loops += any(result.reason == OUT_OF_CPU_TIME for result in report.results)
        if report.all_passed:
            best = trial
        elif endless_loops > _MOST_ENDLESS_LOOPS:
            break
        elif len(group) > 1:
            groups[:0] = _split(group)
        else:  # What has to stay may hold cuts of its own, such as the message of a guard.
            needed.update(group)
            shortest = code.trim(lambda cut: cut.doubt <= most and cut not in needed)
            groups.append(tuple(cut for cut in shortest.cuts if cut not in seen))
            seen.update(shortest.cuts)
    whole = best or code.trim(lambda cut: False)
    return whole if best or passes(whole.tree) else None


def _split(cuts: tuple[Cut, ...]) -> list[tuple[Cut, ...]]:
    """Halves, in order, since a later cut may be possible only once an earlier one is made."""
    middle = len(cuts) // 2
    return [cuts[:middle], cuts[middle:]]
