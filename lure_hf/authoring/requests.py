"""What a model is asked when it writes a task, and how its reply is read."""

import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from lure_hf.authoring.guest import call_guest, documentation
from lure_hf.authoring.soundness import UnsoundError
from lure_hf.parsing.blocks import find_blocks
from lure_hf.sandbox import Limits, Sandbox
from lure_hf.tasks.sources import Task

NO_JOB = "the model saw no job"
_MEMBERS_SHOWN = 8
_PARTS = ("prompt", "solution", "by_hand", "calls")
_HEADING = re.compile(r"^#{2,4} *(prompt|solution|by[_ ]hand|calls):? *$", re.I | re.M)
_READING_LIMITS = Limits(cpu_seconds=120, wall_seconds=240, memory_mb=4096)
_KINDS = (
    "a small, everyday job",
    "a job whose solution joins two or three calls",
    "a job that needs an optional argument, or a little code round the call",
)
_WRITE = """\
Here is part of the documentation of the Python library `{library}`.

{members}

Write one programming task that `{focus}` makes much shorter. It must be a job that a programmer \
would really have; if you can, make it {kind}. Another programmer will solve it from your prompt \
alone, perhaps without the library.{earlier}

Reply with these four headings, or with the one word SKIP if there is no such job.

### prompt
About 100 words at most, starting: Write a Python function `name(arguments)` that ...
State everything that the calls depend on, such as order, ties, rounding and empty input. Do not \
name any library or its functions. The arguments and the result are plain Python values.

### solution
A code block with the imports and the function, in which the library does the job. The same \
arguments always give the same result.

### by_hand
A code block with the same function, written tersely without the library or any like it. It must \
need at least 14 operations, and three times as many as the solution. Each call, operator, \
comparison, subscript, branch and loop is one operation.

### calls
A code block with 8 to 12 different calls of the function, one to a line, with no expected values. \
Let them reach every branch and boundary of by_hand, and give varied results."""
MEND = """\
The task was refused, because {}

Reply with the whole task again, mended, under the same four headings, or with SKIP."""


def read_documentation(library: str, sandbox: Sandbox) -> dict[str, str]:
    """The text for each public function and class. The library is imported only in the sandbox."""
    if not all(part.isidentifier() for part in library.split(".")):
        raise ValueError(f"Name the library as it is imported, such as bs4, not {library!r}.")
    try:
        patient = replace(sandbox, limits=_READING_LIMITS)
        members = call_guest(patient, documentation, library, f"import {library}")
    except ValueError as error:
        raise ValueError(
            f"{library} cannot be imported in the sandbox: {error} Install it, or give the folder "
            "that holds it as the option library_paths."
        ) from None
    if not members:
        raise ValueError(f"{library} has no public function or class.")
    return dict(members)


def writing_prompt(
    library: str, members: Mapping[str, str], number: int, seed: int, earlier: Sequence[Task]
) -> str:
    """Candidates take the members in turn, in a seeded order, each shown with its neighbours."""
    names = list(members)
    turn, place = divmod(number, len(names))
    focus = random.Random(seed).sample(names, len(names))[place]
    start = max(0, names.index(focus) - 2 * _MEMBERS_SHOWN)
    others = [name for name in names[start : start + 4 * _MEMBERS_SHOWN] if name != focus]
    shown = random.Random(f"{seed} {number}").sample(others, min(_MEMBERS_SHOWN - 1, len(others)))
    same = [x for x in earlier if focus.rpartition(".")[2] in x["solution"]][-_MEMBERS_SHOWN:]
    taken = "".join(f"\n- {task['prompt'][0]['content']:.200}" for task in same)
    return _WRITE.format(
        library=library,
        members="\n\n".join(f"## {name}\n{members[name]}" for name in (focus, *shown)),
        focus=focus,
        kind=_KINDS[(place + turn) % len(_KINDS)],
        earlier=taken and f" These jobs are taken, so find another:\n{taken}",
    )


def read_reply(text: str, library: str) -> Task:
    """The row that the reply describes. Raises `UnsoundError` if it describes none."""
    opening, *pieces = _HEADING.split(text)
    names = (name.lower().replace(" ", "_") for name in pieces[::2])
    parts = dict(zip(names, map(str.strip, pieces[1::2]), strict=True))
    if not parts and "SKIP" in opening:
        raise UnsoundError(NO_JOB, "It replied SKIP.")
    if lacking := [name for name in _PARTS if not parts.get(name)]:
        raise UnsoundError("the reply is not a task", f"It has nothing under '### {lacking[0]}'.")
    if not (signature := re.search(r"`(\w+)\(", parts["prompt"])):
        raise UnsoundError("the reply is not a task", "The prompt lacks `name(arguments)`.")
    solution, by_hand, calls = (_code(parts[name]) for name in _PARTS[1:])
    root = library.partition(".")[0]
    if not re.search(rf"\b(import|from) {root}\b", f"{solution}\n{calls}"):
        raise UnsoundError("the solution does not use the library", f"It never imports {root}.")
    return {
        "prompt": [{"role": "user", "content": parts["prompt"]}],
        "domain": library,
        "tests": calls,
        "entry_point": signature[1],
        "solution": solution,
        "by_hand": by_hand,
        "appropriate_libraries": [root],
    }


def _code(text: str) -> str:
    blocks = find_blocks(text, False)
    return (blocks[0].code if blocks else text).strip("\n") + "\n"
