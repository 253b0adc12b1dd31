"""What goes wrong through no fault of a submission's."""


class SandboxError(RuntimeError):
    """The sandbox cannot run code on this machine, or has failed."""


class CannotConfineError(SandboxError):
    """This machine cannot confine code.

    The message ends with the way to run unconfined from Python. An interface that spells that
    option differently prints `worded_for` instead.

    Attributes:
        reason: Whole sentences that give the cause and the remedy for this machine.
    """

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return self.worded_for("confined=False")

    def worded_for(self, option: str) -> str:
        """The message for an interface in which `option` turns confinement off."""
        return (
            f"{self.reason} Inside a container or virtual machine that you can afford to lose, "
            f"you can instead pass {option}."
        )


class TestsError(ValueError):
    """The tests or their set-up code cannot judge any submission."""

    __test__ = False  # For pytest, which would collect it by its name.
