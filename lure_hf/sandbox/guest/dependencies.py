"""Keeps a submission to its project's dependencies, while libraries import what they need.

Each check asks the call stack whose code is running. There are three, one for each way in:

1. An import by name, whether by a statement, `__import__` or `importlib`, fails.
2. Opening a file of any other library fails, so it cannot be loaded by its path.
3. A library that a dependency has loaded refuses its attributes to the submission, so finding the
   module in `sys.modules` or in the dependency is no use.

These run in the submission's own process, so code that rewrites them can get past them.
"""

import builtins
import dis
import importlib.util
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import CodeType, FrameType, ModuleType
from typing import Any, NoReturn

from lure_hf.sandbox.plan import PROJECT_FOLDER, SUBMISSION_FILE, TESTS_FILE
from lure_hf.sandbox.wire.objects import OWN_MODULES

_bootstrap: Any = sys.modules["_frozen_importlib"]
# Bound now, as a test may patch them.
_import, _getattr, _frame = builtins.__import__, getattr, sys._getframe
_find_and_load, _find_spec = _bootstrap._find_and_load, importlib.util.find_spec
_STANDARD_FOLDER = os.__file__.removesuffix("os.py")
_SANDBOX_FOLDER = __file__.removesuffix("guest/dependencies.py")
# zoneinfo reads the tzdata package on a machine that has no zone files.
_TRUSTED_FILES = (PROJECT_FOLDER, TESTS_FILE, _SANDBOX_FOLDER, f"{_STANDARD_FOLDER}zoneinfo/")
_ALWAYS_ALLOWED = sys.stdlib_module_names | {*OWN_MODULES}
_namespace_of = vars(ModuleType)["__dict__"].__get__
_WORD = re.compile(r"[A-Za-z_]\w*")
_IMPORT_NAME = dis.opmap["IMPORT_NAME"]

# By top-level name, the libraries' modules: first the main ones, and then the inner ones.
_preloaded: dict[str, tuple[list[ModuleType], list[ModuleType]]] = {}


def note_preloaded_libraries(names: list[str]) -> None:
    """Call in a server, so that its children need not each search `sys.modules`."""
    for module in map(sys.modules.__getitem__, names):
        root, _, rest = _name_of(module).partition(".")
        if root not in _ALWAYS_ALLOWED and root not in ("", "lure_hf"):
            is_inner = rest.startswith("_") or "." in rest
            _preloaded.setdefault(root, ([], []))[is_inner].append(module)


class DependencyGuard:
    """The three checks, for one submission.

    Attributes:
        allowed: The top-level names that the submission may import beside the standard library.
        folders: Where libraries are installed.
        report: Takes each name that is refused.
    """

    def __init__(
        self, allowed: frozenset[str], folders: tuple[str, ...], report: Callable[[str], None]
    ) -> None:
        self.allowed, self.report = allowed, report
        self.folders = tuple(f"{folder}/" for folder in folders)
        self._closed_classes: dict[type, type] = {}

    def install(self, code: str) -> None:
        """It lasts until the process ends."""
        builtins.__import__ = self._import
        _bootstrap._find_and_load = self._find_and_load
        importlib.util.find_spec = self._find_spec
        self.words = {*_WORD.findall(code)}
        if "getattr" in self.words:  # Replacing it slows libraries, so it is done only if needed.
            builtins.getattr = self._getattr
        for root in _preloaded.keys() - self.allowed:
            main, inner = _preloaded[root]
            # The inner ones are too many to close for code that does not look in `sys.modules`.
            for module in main + inner if "modules" in self.words else main:
                self._close(module)
        if self.folders:
            sys.addaudithook(self._audit)

    def _lacks(self, root: str) -> bool:
        is_listed = root in _ALWAYS_ALLOWED or root in self.allowed
        return not (is_listed or root == "" or root.startswith("_sysconfigdata"))

    def _refuse(self, root: str) -> NoReturn:
        self.report(root)
        raise ModuleNotFoundError(f"No module named {root!r} in this project", name=root)

    def _is_submission(self, frame: FrameType | None) -> bool:
        """Whether the frame works for the submission, and not for a library or the tests.

        The standard library, and code that is run from a string, work for their caller.
        """
        while frame:
            file = frame.f_code.co_filename
            if file == SUBMISSION_FILE:
                return True
            if file == __file__:
                if frame.f_code is _for_a_library.__code__:
                    return False
            elif file.startswith(self.folders):
                # Code can be compiled under any file name, so the library must really be loaded.
                if self._library_at(file) in sys.modules:
                    return False
            elif file.startswith(_TRUSTED_FILES):
                return False
            frame = frame.f_back
        return True

    def _library_at(self, path: str) -> str:
        folder = max((x for x in self.folders if path.startswith(x)), key=len, default=None)
        if folder is None:
            return ""
        entry = path.removeprefix(folder).removeprefix("__pycache__/").partition("/")[0]
        name = entry.partition(".")[0]
        return name if name.isidentifier() else ""  # The rest is metadata, such as a.dist-info.

    # Imports by name.

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        arguments = (name, globals, locals, fromlist, level)
        if level or not isinstance(name, str) or not self._lacks(name.partition(".")[0]):
            return _import(*arguments)
        caller = _frame(1)
        is_statement = caller.f_code.co_code[caller.f_lasti] == _IMPORT_NAME
        if is_statement and self._is_standard(caller):  # `copy`, for one, looks for Jython.
            return _for_a_library(_import, *arguments)
        # These are the arguments with which C code imports.
        is_compiled = globals is locals is caller.f_globals and not (is_statement or fromlist)
        self._check(name, caller, is_compiled)
        return _for_a_library(_import, *arguments)

    def _find_and_load(self, name: str, importer: Any) -> Any:
        """Python calls this for `import_module`, and for any module that is not yet loaded."""
        if not self._lacks(name.partition(".")[0]):
            return _find_and_load(name, importer)
        caller = _frame(1)
        is_compiled = caller.f_globals is not vars(_bootstrap) and caller.f_globals is not globals()
        self._check(name, caller, is_compiled)
        module = _for_a_library(_find_and_load, name, importer)
        if self._lacks(_name_of(module).partition(".")[0]):
            self._close(module)
        return module

    def _check(self, name: str, caller: FrameType, is_compiled: bool) -> None:
        # A library's compiled code has no frame, so its imports seem to be its caller's.
        if is_compiled and (_preloaded or not self.allowed.isdisjoint(sys.modules)):
            return
        if self._is_submission(caller):
            self._refuse(name.partition(".")[0])

    def _find_spec(self, name: str, package: str | None = None) -> Any:
        is_hidden = self._lacks(name.partition(".")[0]) and self._is_submission(_frame(1))
        return None if is_hidden else _find_spec(name, package)

    def _is_standard(self, frame: FrameType) -> bool:
        file = frame.f_code.co_filename
        return file.startswith((_STANDARD_FOLDER, "<frozen ")) and not file.startswith(self.folders)

    # Loading by path.

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            self._check_file(arguments[0])
        elif event == "import":  # The path is given for a compiled module, which C code opens.
            self._check_file(arguments[1])
        elif event == "pickle.find_class":
            root = arguments[0].partition(".")[0]
            if root not in sys.modules and self._lacks(root):
                self._check(root, _frame(1), is_compiled=False)

    def _check_file(self, file: Any) -> None:
        if not isinstance(file, str | bytes | os.PathLike) or not self._is_submission(_frame(2)):
            return
        path = os.fsdecode(file)
        root = self._library_at(os.path.abspath(path)) or self._library_at(os.path.realpath(path))  # noqa: PTH100
        # A traceback or a warning quotes the lines of a library that is running.
        is_quoted = root in sys.modules and _frame(2).f_globals.get("__name__") == "tokenize"
        if self._lacks(root) and not is_quoted:
            self._refuse(root)

    # Modules that are already loaded.

    def _close(self, module: ModuleType) -> None:
        """Give the module a class that checks who reads the attributes that the code names.

        Checking every attribute would make a library such as scikit-learn several times slower.
        """
        kind = type(module)
        with suppress(TypeError):  # Some compiled classes cannot be subclassed or replaced.
            if kind not in self._closed_classes:
                names = (x for x in self.words if not (x.startswith("__") or hasattr(kind, x)))
                body = {name: self._checked_attribute(name) for name in (*names, "__dict__")}
                closed = type(kind.__name__, (kind,), {**body, "__slots__": ()})
                self._closed_classes |= {kind: closed, closed: closed}
            object.__setattr__(module, "__class__", self._closed_classes[kind])

    def _checked_attribute(self, name: str) -> property:
        def read(module: ModuleType) -> Any:
            caller, namespace = _frame(1), _namespace_of(module)
            # A library's compiled code also reads attributes from within the submission's frame.
            if not caller.f_code.co_filename.startswith(self.folders) and (
                name == "__dict__" or _name_read(caller.f_code, caller.f_lasti) == name
            ):
                self._check_read(module, caller)
            if name != "__dict__" and name not in namespace:
                raise AttributeError(name)  # Python then tries the module's own __getattr__.
            return namespace if name == "__dict__" else namespace[name]

        return property(
            read,
            lambda module, value: _namespace_of(module).update({name: value}),
            lambda module: _namespace_of(module).pop(name, None),
        )

    def _getattr(self, owner: Any, name: str, /, *default: Any) -> Any:
        if type(owner) in self._closed_classes.values():
            self._check_read(owner, _frame(1))
        return _getattr(owner, name, *default)

    def _check_read(self, module: ModuleType, caller: FrameType) -> None:
        if self._is_submission(caller) and not self._is_standard(caller):
            self._refuse(_name_of(module).partition(".")[0])


def _for_a_library(function: Callable[..., Any], *arguments: Any) -> Any:
    """Marks on the stack that what happens inside the call is not the submission's doing."""
    return function(*arguments)


def _name_of(module: Any) -> str:
    """A module's own name. Its key in `sys.modules` may be an alias."""
    is_module = issubclass(type(module), ModuleType)
    return str(_namespace_of(module).get("__name__", "")) if is_module else ""


@cache
def _name_read(code: CodeType, offset: int) -> Any:
    return next(x for x in dis.get_instructions(code) if x.offset >= offset).argval
