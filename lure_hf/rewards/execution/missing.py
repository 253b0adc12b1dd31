"""Decides whether an answer failed only because a real library is not installed."""

import re
import warnings
from dataclasses import replace

from lure_hf.libraries import is_real_library, is_third_party, pip_package
from lure_hf.sandbox import Report, Sandbox, Suite, TestResult
from lure_hf.sandbox.host.preload import imported_paths
from lure_hf.sandbox.plan import NEEDS

# What follows from an import that failed, even if the code caught that failure.
_SYMPTOMS = re.compile(r"raised (?:NameError|UnboundLocalError|SystemExit)|raised .*'NoneType'")
_NO_NLTK_DATA = re.compile(r"raised (?:LookupError.* Resource .* not found|MissingCorpusError)")

NLTK_DATA = "nltk_data"  # It is listed with the missing libraries, though pip does not install it.

_warned_about: set[str] = set()


class MissingLibraryWarning(UserWarning):
    """An answer failed on a real library that is not installed."""


def external_imports(code: str) -> set[str]:
    """The top-level names outside the standard library that its import statements name."""
    return set(filter(is_third_party, (path.partition(".")[0] for path in imported_paths(code))))


def blame_missing_libraries(
    code: str, suite: Suite, sandbox: Sandbox, report: Report
) -> tuple[tuple[str, ...], Report]:
    """The missing libraries that caused the report's failures, and the report to give instead."""
    failed = [result for result in report.results if result.reason]
    if not failed:
        return (), report
    if all(_lacks_nltk_data(code, result) for result in failed):
        missing: tuple[str, ...] = (NLTK_DATA,)
        cause = f"needs data that nltk cannot find here. To mend that, {remedy(NLTK_DATA)}"
    elif missing := _libraries_to_blame(code, suite, sandbox, failed):
        cause = f"needs {', '.join(missing)}, which is not installed here"
    else:
        return (), report
    _warn_once(missing)
    results = tuple(replace(result, reason=result.reason or cause) for result in report.results)
    return missing, replace(report, results=results, load_error=f"the code {cause}.")


def _libraries_to_blame(
    code: str, suite: Suite, sandbox: Sandbox, failed: list[TestResult]
) -> tuple[str, ...]:
    """Runs the code again, with an empty stand-in for each library that is not installed.

    If a test then fails without using a stand-in, the answer is wrong whatever is installed.
    """
    absent = _absent_libraries(code, sandbox)
    if not absent or not all(_may_be_for_lack_of(absent, result) for result in failed):
        return ()
    again = sandbox.run(code, suite, stand_ins=absent)
    reasons = {result.reason for result in again.results if result.reason}
    if not all(reason.startswith(NEEDS) for reason in reasons):
        return ()
    return tuple(name for name in absent if f"{NEEDS} {name}" in reasons) or absent


def _absent_libraries(code: str, sandbox: Sandbox) -> tuple[str, ...]:
    project = sandbox.project
    names = set(filter(project.allows, external_imports(code)))
    if names & project.modules:
        names = names.union(*(external_imports(source) for _, source in project.files))
    absent = (x for x in names - project.modules if not sandbox.is_installed(x))
    listed = project.dependencies or ()
    return tuple(sorted(x for x in absent if x in listed or is_real_library(x, "published")))


def _may_be_for_lack_of(libraries: tuple[str, ...], result: TestResult) -> bool:
    """A wrong result is not: the answer went on without the library, and was wrong."""
    if result.import_failed or _SYMPTOMS.match(f"{result.reason} {result.detail}"):
        return True
    is_named = any(name.lower() in result.detail.lower() for name in libraries)
    return is_named and result.reason.startswith("raised")


def _lacks_nltk_data(code: str, result: TestResult) -> bool:
    uses_nltk = not external_imports(code).isdisjoint(("nltk", "textblob"))
    return uses_nltk and bool(_NO_NLTK_DATA.match(f"{result.reason} {result.detail}"))


def remedy(name: str) -> str:
    """What provides one of a run's `missing_libraries`."""
    if name == NLTK_DATA:
        return "download the data with nltk, and name its folder, ~/nltk_data, in library_paths"
    return f"if you trust the project, pip install {pip_package(name)}"


def _warn_once(names: tuple[str, ...]) -> None:
    for name in names:
        if name not in _warned_about:
            _warned_about.add(name)
            warnings.warn(
                f"An answer scored 0 because the sandbox lacks {name}, which teaches the model to "
                f"avoid it. To mend that, {remedy(name)}",
                MissingLibraryWarning,
                stacklevel=2,
            )
