"""Importing and calling a user's code, and telling them where it failed."""

import importlib
import re
import sys
import sysconfig
import traceback
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import annotator
from annotator.errors import InputError
from annotator.pipeline.user_methods.method import stamp

_SPEC = re.compile(r"(?P<module>\w+(\.\w+)*):(?P<name>\w+(\.\w+)*)")
_LIBRARIES = [Path(annotator.__file__).parent, Path(sysconfig.get_path("stdlib"))]


def _is_users(file: str | None) -> bool:
    path = Path(file or "")
    return (
        path.suffix == ".py"
        and {"site-packages", "dist-packages"}.isdisjoint(path.parts)
        and not any(map(path.is_relative_to, _LIBRARIES))
    )


class _Files:
    """The users' Python files in use. Methods may share them, so there is one for all."""

    def __init__(self) -> None:
        self._modules: set[str] = set()
        self._stamps: dict[Path, tuple[int, int] | None] = {}
        self._version = uuid.uuid4().hex

    def watch(self, file: str, module: str | None = None) -> None:
        self._stamps.setdefault(Path(file), stamp(Path(file)))
        self._modules |= {module} if module else set()

    def version(self) -> str:
        """The files' version.

        After an edit it is new, and the modules are dropped so that they are imported again.
        """
        if (now := {file: stamp(file) for file in list(self._stamps)}) != self._stamps:
            self._stamps, self._version = now, uuid.uuid4().hex
            for name in list(self._modules):
                sys.modules.pop(name, None)
        return self._version


_FILES = _Files()


def _needs_current_folder(package: str) -> bool:
    """Whether the package must be looked for in the current folder.

    That may be a collection's folder, so it is not searched for the sake of a library.
    """
    found = sys.modules.get(package) or find_spec(package)
    file = getattr(found, "__file__", None) or getattr(found, "origin", None)
    return not file or (_is_users(file) and Path(file).is_relative_to(Path.cwd()))


class UserCode:
    """What `package.module:Name` names, imported again when one of its files has changed."""

    def __init__(self, spec: str) -> None:
        if not (parts := _SPEC.fullmatch(spec)) or parts["module"].endswith(".py"):
            raise InputError(
                f"--method {spec}: name your own method as package.module:Class. For the class "
                "Mine in the file mine.py of the current folder, that is mine:Mine."
            )
        self.spec, self._module, self._name = spec, parts["module"], parts["name"]
        is_local = _needs_current_folder(self._module.partition(".")[0])
        self._folders = [str(Path.cwd())] if is_local else []

    def version(self) -> str:
        """The code's version, which is never the same in two processes.

        The code may read anything, so no result is reused.
        """
        return _FILES.version()

    def load(self) -> Any:
        self.version()
        importlib.invalidate_caches()
        with self.reporting_errors("the import"):
            try:
                module = importlib.import_module(self._module)
            except ModuleNotFoundError as error:
                if not f"{self._module}.".startswith(f"{error.name}."):
                    raise
                module = None
        if module is None:
            raise InputError(
                f"{self.spec}: the module {self._module} is neither installed nor in the current "
                f"folder, {Path.cwd()}."
            )
        try:
            return reduce(getattr, self._name.split("."), module)
        except AttributeError:
            where = getattr(module, "__file__", None) or self._module
            raise InputError(f"{self.spec}: {where} has no {self._name}.") from None

    @contextmanager
    def reporting_errors(self, action: str) -> Iterator[None]:
        """Turn an error within into an `InputError` with the last line of the user's own code."""
        known, writes_no_bytecode = set(sys.modules), sys.dont_write_bytecode
        sys.path.extend(self._folders)
        # Bytecode passes for fresh after an edit within the same second.
        sys.dont_write_bytecode = True
        try:
            yield
        except (Exception, SystemExit) as error:
            raise InputError(
                f"{self.spec}: {action} failed{self._describe_error(error)}"
            ) from error
        finally:
            sys.dont_write_bytecode = writes_no_bytecode
            for folder in self._folders:
                sys.path.remove(folder)
            for name in set(sys.modules) - known:
                if _is_users(
                    file := getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
                ):
                    _FILES.watch(str(file), name)

    def _describe_error(self, error: BaseException) -> str:
        lines = [(one.filename, one.lineno) for one in traceback.extract_tb(error.__traceback__)]
        message = str(error)
        if isinstance(error, SyntaxError) and error.filename:
            lines, message = [*lines, (error.filename, error.lineno)], error.msg
        place = ""
        for file, line in lines:
            if _is_users(file):
                _FILES.watch(file)
                place = f" in {file}, line {line}"
        return f"{place}. {type(error).__name__}: {message}".removesuffix(": ")
