"""What the caller's process tells the sandbox's processes to do, and what they say back."""

from os import SEEK_CUR, SEEK_SET, lseek
from typing import Any, NamedTuple

# What a fork server can be asked for, in a request that is padded to one size.
JUDGE, SUBMISSION, SERVER = "judge", "submission", "server"  # A new process.
STATUS = "status"  # The exit code of one of its children.
END = "end"
REQUEST_SIZE = 1024

# Kinds of step.
PREPARE = "prepare"  # A statement that is no test.
CANDIDATE = "candidate"  # Enters `check`: binds its parameter.
STATEMENT = "statement"  # A test that is a statement.
COMPARISON = "comparison"  # A test that is one `assert a == b`.
MATCH = "match"  # A test that is one `assert matches(f(...), b)`.
FUNCTION = "function"  # A test that is a function or a method.
PROGRAM = "program"  # A test that is a standard input and the output to be printed.
TEST_KINDS = (STATEMENT, COMPARISON, MATCH, FUNCTION, PROGRAM)

# The functions of `guest.emptiness`, by the names that `suite.emptiness` writes into tests.
CHECKED_OPERANDS, CHECKED_OPERATOR = "__checked_operands__", "__checked_operator__"

# The file names under which code is compiled. They tell whose code a frame runs.
SUBMISSION_FILE, TESTS_FILE, PROJECT_FOLDER = "<submission>", "<tests>", "/<project>/"

# The judge's position, when it is not the number of a step.
STARTING, LOADING = -2, -1

# What the judge says. Each comes with one value.
OUTCOME = "outcome"  # A position and the fields of a `TestResult`, unless the step plainly passed.
FINISHED = "finished"  # Whether the judge can be used again.
BROKEN, MISTAKE = "broken", "mistake"  # Why it gave up. A mistake is the user's.
CHANGE_FILE = "change_file"  # The arguments of `scratch.change_file`.
REFUSED = "refused"  # A name that the submission tried to import and its project lacks.

ENDED = "ended its process or crashed"
NEEDS = "needs the library"  # How a test fails once the submission has used a stand-in.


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
        groups: Sets of wanted names, of which one at least must be the submission's: a set for
            each test that reads no variable, and one of all. Only tests with a star import, which
            may also bind those names, need them.
        assigned: The modules' attributes that the tests assign to, each with its owner's path.
        imports: The import statements that must work, each with its line.
        words: The tests' identifiers that change how they are run.
        setup: The code that runs first on both sides.
        leaves_no_trace: Whether the judge's process can be used again afterwards.
    """

    steps: tuple[tuple[Any, ...], ...]
    leading: int = 0
    wanted: tuple[str, ...] = ()
    forced: tuple[str, ...] = ()
    modules: tuple[tuple[str, str, tuple[str, ...]], ...] = ()
    groups: tuple[frozenset[str], ...] = ()
    assigned: tuple[tuple[str, str], ...] = ()
    imports: tuple[tuple[Any, int], ...] = ()
    words: frozenset[str] = frozenset()
    setup: Any = None
    leaves_no_trace: bool = True

    @property
    def reads_logs(self) -> bool:
        return not self.words.isdisjoint(("logging", "Logs", "caplog"))


class Submitted(NamedTuple):
    """The part of a job that the submission's process may know."""

    code: str
    memory_bytes: int
    disk_bytes: int
    files: dict[str, tuple[str, bytes]]  # The project's modules, as `Project.compiled` has them.
    allowed: frozenset[str] | None  # The only imports open to it beside the standard library.
    folders: tuple[str, ...]  # Where libraries are installed.
    stand_ins: tuple[str, ...]  # Missing libraries that import, and fail the test that uses them.


class Job(NamedTuple):
    """One attempt. After a hang or a crash, the next omits the steps that must not run again."""

    submitted: bytes  # The marshalled fields of `Submitted`.
    plan: bytes
    stop_early: bool
    explained_tests: str | None  # The tests' text, if failures are to be explained.
    omitted: frozenset[int] = frozenset()


def set_position(marker: int, position: int) -> None:
    """The judge's position is the offset of `marker`, an open file that it shares with the caller.

    A message for each step would wake the caller, which costs as much as a small test.
    """
    lseek(marker, position - STARTING, SEEK_SET)


def get_position(marker: int) -> int:
    return lseek(marker, 0, SEEK_CUR) + STARTING
