"""What the caller's process tells the sandbox's processes to do, and what they say back."""

from typing import Any, NamedTuple

# What the fork server can be asked for, in a request that is padded to one size.
JUDGE, SUBMISSION, PING = "judge", "submission", "ping"
REQUEST_SIZE = 1024

# Kinds of step.
PREPARE = "prepare"  # A statement that is no test.
CANDIDATE = "candidate"  # Enters `check`: binds its parameter.
STATEMENT = "statement"  # A test that is a statement.
COMPARISON = "comparison"  # A test that is one `assert a == b`.
MATCH = "match"  # A test that is one `assert matches(f(...), b)`.
FUNCTION = "function"  # A test that is a function or a method.
TEST_KINDS = (STATEMENT, COMPARISON, MATCH, FUNCTION)

# Where the judge is, when it is not at a step.
STARTING, LOADING, FINISHED = -3, -2, -1

# What the judge says. The first is followed by the outcome so far and the next position.
PROGRESS, BROKEN, MISTAKE = "progress", "broken", "mistake"


class Step(NamedTuple):
    """`names` are what a statement binds, or the path to a test function."""

    kind: str
    code: Any
    names: tuple[str, ...]
    line: int
    in_check: bool = False


class Plan(NamedTuple):
    """A suite, compiled.

    Attributes:
        steps: The fields of each `Step`.
        leading: How many steps run before the submission loads. A failure there is the user's.
        wanted: The names that the tests lack.
        forced: Those that come from the submission even if a built-in or an import has them.
        modules: Wanted names that look like modules, each with its module and the members used.
        imports: The import statements that must work, each with its line.
        words: The tests' identifiers that change how they are run.
        setup: The code that runs first on both sides.
        leaves_no_trace: Whether the judge's process can be used again afterwards.
    """

    steps: tuple[tuple[Any, ...], ...]
    leading: int
    wanted: tuple[str, ...]
    forced: tuple[str, ...]
    modules: dict[str, tuple[str, tuple[str, ...]]]
    imports: tuple[tuple[Any, int], ...]
    words: frozenset[str]
    setup: Any
    leaves_no_trace: bool


class Job(NamedTuple):
    """One attempt. After a hang or a crash, the next starts at `first_test` and omits `omitted`."""

    code: str
    plan: bytes
    memory_bytes: int
    disk_bytes: int
    stand_ins: bool
    first_test: int
    omitted: tuple[int, ...]


class Outcome(NamedTuple):
    """How a step went: the fields of a `TestResult`, less its name."""

    reason: str = ""
    detail: str = ""
    skipped: bool = False
    import_failed: bool = False
