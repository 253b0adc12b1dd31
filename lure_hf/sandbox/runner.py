"""The sandbox as its callers see it."""

import marshal
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

from lure_hf.inputs import checked_switch
from lure_hf.sandbox.errors import CannotConfineError, SandboxError
from lure_hf.sandbox.host import paths
from lure_hf.sandbox.host.pool import current_pool
from lure_hf.sandbox.host.preload import imported_paths, modules_of_code, modules_on_paths
from lure_hf.sandbox.host.processes import Environment, LostError
from lure_hf.sandbox.host.suite_run import SuiteRun
from lure_hf.sandbox.limits import Limits
from lure_hf.sandbox.plan import FUNCTION, JUDGE, SUBMISSION, Job, Submitted
from lure_hf.sandbox.project import Project
from lure_hf.sandbox.report import Report
from lure_hf.sandbox.suite import Suite, read_suite
from lure_hf.sandbox.wire.copies import COPIED_MODULES

_TRIES = 4
_SEND_NO_OBJECTS = sys.stdlib_module_names | {"pytest"}


@dataclass(frozen=True)
class Sandbox:
    """Runs untrusted code against tests. It is only settings: it pickles, and threads share it.

    Attributes:
        confined: False leaves the user's files, network and processes open to the code.
        library_paths: Folders to import from, beside the environment's installed packages. The
            code can read everything in them.
        project: The dependencies that the code is kept to, and the modules that it is given.
    """

    limits: Limits = field(default_factory=Limits)
    confined: bool = True
    library_paths: tuple[str, ...] = ()
    project: Project = field(default=Project(), kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "confined", checked_switch("confined", self.confined))
        given = self.library_paths
        listed = [given] if isinstance(given, str | os.PathLike) else given
        folders = [Path(folder).expanduser().resolve() for folder in listed]
        for folder in folders:
            if not folder.is_dir():
                raise ValueError(f"library_paths names {str(folder)!r}, which is not a folder.")
        object.__setattr__(self, "library_paths", tuple(map(str, folders)))

    def run(
        self,
        code: str,
        suite: Suite,
        *,
        stop_early: bool = False,
        explain: bool = False,
        stand_ins: tuple[str, ...] = (),
    ) -> Report:
        """Run the tests on the code. Whatever the code does, it only fails tests.

        With `stop_early`, the tests after the first failure are not run, and count as failed.
        With `explain`, failed tests get an `explanation`, which holds expected values.
        The missing libraries in `stand_ins` can be imported, and fail a test only if it uses them.

        Raises:
            TestsError: The tests fail before they come to the code.
            SandboxError: This machine cannot confine code, or the sandbox has failed.
        """
        if os.name != "posix":
            raise CannotConfineError("The sandbox needs Linux. On Windows, use WSL 2.")
        project, limits = self.project, self.limits
        is_hidden = project.dependencies == () and not _may_need_libraries(suite, project)
        folders = () if is_hidden else paths.library_folders(self.library_paths)
        sizes = limits.memory_bytes, limits.disk_bytes
        submitted = Submitted(code, *sizes, project.compiled, project.allowed, folders, stand_ins)
        tests = suite.text if explain else None
        job = Job(marshal.dumps(tuple(submitted)), suite.plan, stop_early, tests)
        for attempt in range(1, _TRIES + 1):
            try:
                return self._try(job, code, suite, folders, is_last_try=attempt == _TRIES)
            except LostError as error:
                cause = error
            except OSError as error:
                raise SandboxError(f"The sandbox failed: {error}.") from error
        raise SandboxError(f"The sandbox failed {_TRIES} times in a row: {cause}.")

    def check(self) -> None:
        """Start the sandbox now, and raise `SandboxError` if it does not work here."""
        report = self.run("def f(): return 1", read_suite("assert f() == 1"))
        if not report.all_passed:
            raise SandboxError(f"The sandbox fails correct code. {report.feedback(details=True)}")

    def is_installed(self, library: str) -> bool:
        """Whether code can import this top-level name from outside the standard library."""
        return paths.is_installed(library, paths.library_folders(self.library_paths))

    def _try(
        self, job: Job, code: str, suite: Suite, folders: tuple[str, ...], is_last_try: bool
    ) -> Report:
        """Run the job in a free slot, with the servers that suit it held until it ends."""
        project, pool = self.project, current_pool()
        of_tests = modules_on_paths(suite.modules, folders, project)
        of_code = modules_of_code(code, folders, project)
        of_code |= modules_on_paths(suite.setup_modules, folders, project)
        # The code needs the libraries whose objects the tests may send it.
        sent = {x for x in of_tests if x.partition(".")[0] not in _SEND_NO_OBJECTS}
        of_code |= sent if suite.leaves_no_trace else of_tests
        with pool.slot() as slot:
            tree = pool.tree(Environment(self.confined, folders))
            with tree.server_for(of_code) as server:
                # A judge that can be kept comes from a server without the code's libraries, so that
                # it also suits later code that imports others.
                if not suite.leaves_no_trace:
                    of_tests = of_code
                elif not suite.is_for_program:  # Most scientific libraries return numpy's values.
                    of_tests |= (of_code & COPIED_MODULES) | (server.loaded & {"numpy"})
                with tree.server_for(of_tests) as judges_server:
                    servers = {JUDGE: judges_server, SUBMISSION: server}
                    return SuiteRun(job, suite, self.limits, slot, servers, is_last_try).run()


def _may_need_libraries(suite: Suite, project: Project) -> bool:
    """Test functions can ask for pytest's fixtures, and `zoneinfo` can fall back on a package."""
    if any("import" in source and not imported_paths(source) for _, source in project.files):
        return True  # The file may be too large for its imports to be read.
    modules = suite.modules.union(*(imported_paths(source) for _, source in project.files))
    roots = {x.partition(".")[0] for x in modules} - {"lure_hf", "solution"} - project.modules
    return FUNCTION in suite.kinds or not (roots <= sys.stdlib_module_names and paths.has_zones())
