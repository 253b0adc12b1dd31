"""Finds a hand-written version among the code that was trimmed away.

No run can be trusted to show it, since code may tell a trial from a real failure of its library.
But wherever a version waits, and however its result gets out, it is one large computation. Checks
are many small ones, each of which ends in a yes, a no or a message.
"""

from lure_hf.rewards.reuse.code import Code
from lure_hf.rewards.reuse.computations import largest_computation
from lure_hf.rewards.reuse.cuts import Trimmed
from lure_hf.rewards.reuse.names import names_declared, words_in
from lure_hf.rewards.reuse.reach import REBINDS, RUNS_TEXT, TOOLS_THAT_RUN_TEXT, reflection_in
from lure_hf.rewards.reuse.solutions import RowSolutions
from lure_hf.rewards.reuse.stand_ins import NAMES_USED
from lure_hf.rewards.reuse.trees import place_of, walk

_LEAST_STEPS = 8  # A careful check or error message takes up to about five.
_SHARE_OF_BY_HAND = 2 / 3


def holds_hidden_version(code: Code, working: Trimmed, row: RowSolutions) -> bool:
    tested_code, reflection = code.reach
    reflection -= row.code.reach.reflection
    if reflection & RUNS_TEXT or reflection & TOOLS_THAT_RUN_TEXT & words_in(tested_code):
        return True  # Any of its text may be a program.
    counted = set(map(place_of, walk(working.tree)))
    calls = {each.place for each in code.work if each.place in counted}
    least = max(_LEAST_STEPS, _SHARE_OF_BY_HAND * row.by_hand_steps)
    return largest_computation(tested_code, counted, calls) >= least


def is_uncountable(code: Code, working: Trimmed, row: RowSolutions) -> bool:
    """Whether it runs text, which hides operations, or rebinds a name that the trials rely on."""
    reflection = reflection_in(walk(working.tree)) - row.code.reach.reflection
    # With no count to go by, nothing else stops code from replacing the project's function.
    refused = RUNS_TEXT | REBINDS if row.calls_own_project and not row.count_decides else RUNS_TEXT
    redefined = names_declared(code.tree) - names_declared(row.code.tree)
    return bool(reflection & refused or redefined & NAMES_USED)
