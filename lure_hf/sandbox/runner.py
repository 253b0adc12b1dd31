"""The sandbox as its callers see it."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from lure_hf.sandbox.errors import SandboxError
from lure_hf.sandbox.host import paths
from lure_hf.sandbox.host.pool import current_pool
from lure_hf.sandbox.host.preload import heavy_imports, preload_for
from lure_hf.sandbox.host.processes import LostError, ServerKind
from lure_hf.sandbox.host.trial import Trial
from lure_hf.sandbox.limits import Limits
from lure_hf.sandbox.plan import JUDGE, SUBMISSION
from lure_hf.sandbox.report import Report
from lure_hf.sandbox.suite import Suite, read_suite

_TRIES = 4


@dataclass(frozen=True)
class Sandbox:
    """Runs untrusted code against tests. It is only settings: it pickles, and threads share it.

    Attributes:
        confined: False leaves the user's files, network and processes open to the code.
        library_paths: Folders to import from, beside the environment's installed packages. The
            code can read everything in them.
    """

    limits: Limits = field(default_factory=Limits)
    confined: bool = True
    library_paths: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.confined, bool):
            raise TypeError(f"confined must be True or False, not {self.confined!r}.")
        given = self.library_paths
        listed = [given] if isinstance(given, str | os.PathLike) else given
        folders = [Path(folder).expanduser().resolve() for folder in listed]
        for folder in folders:
            if not folder.is_dir():
                raise ValueError(f"library_paths names {str(folder)!r}, which is not a folder.")
        object.__setattr__(self, "library_paths", tuple(map(str, folders)))

    def run(self, code: str, suite: Suite) -> Report:
        """Run the tests on the code. Whatever the code does, it only fails tests.

        Raises:
            TestsError: The tests fail before they come to the code.
            SandboxError: This machine cannot confine code, or the sandbox has failed.
        """
        return self._try(code, suite, stand_ins=False)

    def needs_libraries(self, code: str, suite: Suite) -> bool:
        """Whether code that passes every test fails one once its libraries are inert stand-ins."""
        return not self._try(code, suite, stand_ins=True).all_passed

    def check(self) -> None:
        """Start the sandbox now, and raise `SandboxError` if it does not work here."""
        report = self.run("def f(): return 1", read_suite("assert f() == 1"))
        if not report.all_passed:
            raise SandboxError(f"The sandbox fails correct code. {report.feedback(details=True)}")

    def is_installed(self, library: str) -> bool:
        """Whether code can import this top-level name from outside the standard library."""
        return paths.is_installed(library, paths.library_folders(self.library_paths))

    def _try(self, code: str, suite: Suite, stand_ins: bool) -> Report:
        if os.name != "posix":
            raise SandboxError("The sandbox needs Linux or macOS. On Windows, use WSL 2.")
        folders = paths.library_folders(self.library_paths)
        # Each side may be handed the other's arrays and frames.
        heavy = heavy_imports(code) | suite.setup_modules | (suite.modules - {"pytest", "unittest"})
        kinds = {
            JUDGE: ServerKind(self.confined, folders, preload_for(heavy | suite.modules)),
            SUBMISSION: ServerKind(self.confined, folders, preload_for(heavy)),
        }
        cause: Exception | None = None
        for attempt in range(_TRIES):
            try:
                with current_pool().lane() as lane:
                    try:
                        return Trial(code, suite, self.limits, stand_ins, lane, kinds).run(
                            attempt < 1
                        )
                    except LostError as error:
                        cause = error
                        lane.dismiss_waiting()
            except OSError as error:
                raise SandboxError(f"The sandbox failed: {error}.") from error
        raise SandboxError(f"The sandbox failed {_TRIES} times in a row: {cause}")
