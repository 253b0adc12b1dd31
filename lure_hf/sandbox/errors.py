"""What goes wrong through no fault of a submission's."""


class SandboxError(RuntimeError):
    """The sandbox cannot run code on this machine, or has failed."""


class TestsError(ValueError):
    """The tests or their set-up code cannot judge any submission."""

    __test__ = False  # For pytest, which would collect it by its name.
