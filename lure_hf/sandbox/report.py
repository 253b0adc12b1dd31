"""What a run found."""

from dataclasses import dataclass

_FAILURES_SHOWN = 3


@dataclass(frozen=True)
class TestResult:
    """How one test went.

    Attributes:
        name: The test function's name, or "test 3".
        reason: How it failed, in words that hold nothing of the test's. Empty if it did not.
        detail: What the submission raised or wrongly returned. It may echo the test's inputs.
        skipped: The test skipped itself before it used the submission, and does not count.
        import_failed: An ImportError of the submission's ended it.
        explanation: The call, what was expected and what came, if the run was asked to explain.
            It is for people, and must not be shown to the model.
    """

    __test__ = False  # For pytest, which would collect it by its name.

    name: str
    reason: str = ""
    detail: str = ""
    skipped: bool = False
    import_failed: bool = False
    explanation: str = ""

    @property
    def passed(self) -> bool:
        return not (self.reason or self.skipped)


@dataclass(frozen=True)
class Report:
    """What a run found.

    Attributes:
        results: One for each test, in order.
        load_error: Why the code did not load, if it did not.
        refused_imports: The top-level names that the code tried to import and its project lacks.
    """

    results: tuple[TestResult, ...]
    load_error: str | None = None
    refused_imports: tuple[str, ...] = ()

    @property
    def passed(self) -> int:
        return sum(result.passed for result in self.results)

    @property
    def total(self) -> int:
        return sum(not result.skipped for result in self.results)

    @property
    def share(self) -> float:
        return self.passed / self.total if self.total else 0.0

    @property
    def all_passed(self) -> bool:
        return self.share == 1

    def feedback(self, details: bool = False) -> str:
        """The count and the first failures. No expected value is ever in it."""
        count = f"{self.passed} of {self.total} tests passed"
        if self.load_error is not None:
            return f"{count}: {self.load_error}"
        failed = [result for result in self.results if result.reason]
        lines = [f"{count}."]
        for result in failed[:_FAILURES_SHOWN]:
            detail = f" ({result.detail})" if details and result.detail else ""
            lines.append(f"In {result.name}, the code {result.reason}{detail}.")
        if len(failed) > _FAILURES_SHOWN:
            lines.append(f"{len(failed) - _FAILURES_SHOWN} more failed.")
        return " ".join(lines)
