"""A user's method, named as `module:name`, or in a preset by Hydra's `_target_`."""

import ast
import hashlib
import inspect
import linecache
import pickle
import pkgutil
import site
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from credal_exp.errors import UserError

MethodName = str | dict[str, Any]

TARGET = "_target_"
INSTALLED = (
    *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")),
    *site.getsitepackages(),
    site.getusersitepackages(),
    str(Path(__file__).parents[1]),
)

_own_modules: set[str] = set()


@dataclass(frozen=True)
class OwnMethod:
    """A user's function or class, which can go to a worker that lacks their files.

    `label` is what they typed, and `place` the file and line of the definition. `digest` changes
    with the arguments, their files and their libraries. It stands for the fields that do not
    `compare`, which can differ between equal methods.
    """

    label: str
    files: tuple[str, ...] = field(default=(), compare=False)
    place: tuple[str, int] | None = field(default=None, compare=False)
    pickled: bytes = field(default=b"", compare=False)
    digest: str = ""

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        with self.blamed():
            return self.__wrapped__(*arguments, **options)

    @property
    def __wrapped__(self) -> Callable[..., Any]:
        with self.blamed():
            return _unpickled(self.pickled)

    @property
    def keywords(self) -> dict[str, Any]:
        """The arguments that a preset gave it."""
        return getattr(self.__wrapped__, "keywords", {})

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Report any error in the block as this method's, with the last line of the user's that
        ran, or else the line of its definition."""
        try:
            yield
        except (Exception, SystemExit) as error:
            if isinstance(error, UserError) and str(error).startswith(self.label):
                raise
            # Code that was pickled by value has lost its file's name, but its globals have not.
            frames: list[tuple[str, int | None]] = [
                (str(frame.f_globals.get("__file__")), line)
                for frame, line in traceback.walk_tb(error.__traceback__)
            ]
            if isinstance(error, SyntaxError):
                frames.append((error.filename or "", error.lineno))
            own = [frame for frame in frames if self._is_own(frame[0])]
            cause = f"{type(error).__name__}: {error}" if own or not self.place else str(error)
            raise UserError(
                f"{self.label} failed{_at(own[-1] if own else self.place)}: {cause}"
            ) from error

    def _is_own(self, file: str) -> bool:
        return file in self.files if self.pickled else _is_users_file(file)


def is_own(method: MethodName) -> bool:
    """Return whether a name is not one of a table's."""
    return isinstance(method, dict) or ":" in method


def names_of(method: MethodName) -> tuple[str, str]:
    """Return a method's name in the output, and a longer one for when that is taken."""
    target, arguments = _parts(method)
    spelled = ", ".join(f"{key}={value}" for key, value in arguments.items())
    short = target.replace(":", ".").rpartition(".")[2]
    return short, f"{short}({spelled})" if arguments else target


def load(key: str, method: MethodName, is_factory: bool = False) -> OwnMethod:
    """Import a method from the Python path or the current folder.

    A factory is called for each fit. Any other method is the function itself, with the preset's
    arguments bound, or what a class or a function of only those arguments returns.
    """
    target, arguments = _parts(method)
    loading = OwnMethod(f"{key}={target}")
    with loading.blamed(), _importing():
        definition = _resolved(target)
        function: Any = partial(definition, **{k: _built(value) for k, value in arguments.items()})
        if not is_factory and (inspect.isclass(definition) or (arguments and _is_ready(function))):
            function = function()
        if not callable(function):
            raise TypeError(f"it must give a function, or have __call__, but gave {function!r}")
    modules = [sys.modules[name] for name in sorted(_own_modules & set(sys.modules))]
    with loading.blamed():
        pickled = _pickled(function, modules)
    files, libraries = _imported_by([Path(str(module.__file__)) for module in modules])
    libraries.add(target.replace(":", ".").partition(".")[0])
    sources = [Path(file).read_bytes() for file in files]
    installed = [_installation(name) for name in sorted(libraries)]
    causes = target, arguments, sources, installed, _data_files([repr(arguments), *sources])
    digest = hashlib.sha256(repr(causes).encode()).hexdigest()
    return replace(loading, files=files, place=_place(definition), pickled=pickled, digest=digest)


def _parts(method: MethodName) -> tuple[str, dict[str, Any]]:
    if isinstance(method, str):
        return method, {}
    if not isinstance(method.get(TARGET), str):
        raise UserError(f"{method} needs a {TARGET}, such as mine.Model")
    return method[TARGET], {key: v for key, v in method.items() if not key.startswith("_")}


def _resolved(target: str) -> Any:
    return pkgutil.resolve_name(target.replace(".py:", ":"))


def _built(value: Any) -> Any:
    """Return a preset's argument, with each `_target_` inside it instantiated."""
    if isinstance(value, list):
        return [_built(item) for item in value]
    if not isinstance(value, dict):
        return value
    if TARGET not in value:
        return {key: _built(item) for key, item in value.items()}
    target, arguments = _parts(value)
    call = partial(_resolved(target), *_built(value.get("_args_", [])), **_built(arguments))
    return call if value.get("_partial_") else call()


def _is_ready(function: Callable[..., Any]) -> bool:
    with suppress(TypeError, ValueError):
        inspect.signature(function).bind()
        return True
    return False


@contextmanager
def _importing() -> Iterator[None]:
    """Note the user's modules that the block imports. The current folder comes last, so that
    nothing in it can pass for a library."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    before, usual = set(sys.modules), sys.dont_write_bytecode
    sys.dont_write_bytecode = True  # Python misses an edit of the same size in the same second
    try:
        yield
    finally:
        sys.dont_write_bytecode = usual
        files = {
            name: vars(sys.modules[name]).get("__file__") for name in set(sys.modules) - before
        }
        _own_modules.update(name for name, file in files.items() if _is_users_file(file or ""))


def _pickled(function: Callable[..., Any], modules: list[ModuleType]) -> bytes:
    """Return a function with the code of the user's modules in it. If they hold what cannot travel,
    such as a lock, workers have to import them."""
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        with suppress(TypeError, pickle.PicklingError):
            return bytes(cloudpickle.dumps(function))
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return bytes(cloudpickle.dumps(function))


def _is_users_file(file: str | Path) -> bool:
    path = Path(file)
    is_source = path.suffix == ".py" and path.is_absolute() and path.is_file()
    return is_source and not any(map(path.is_relative_to, INSTALLED))


def _imported_by(loaded: list[Path]) -> tuple[tuple[str, ...], set[str]]:
    """Return the user's files that these lead to, and the names of all packages that they import.

    The text is read, since an import inside a function has not run yet.
    """
    files, packages, sources = list(loaded), set(), cache(_sources)
    for file in files:  # it grows on the way
        for folders, name in _imports(file):
            packages.add(name[0])
            for folder, depth in product(folders, range(len(name))):
                files += [each for each in sources(folder, *name[: depth + 1]) if each not in files]
    return tuple(map(str, files)), packages


def _sources(folder: Path, *name: str) -> list[Path]:
    """Return the user's files in a folder that a module's name can stand for."""
    place = Path(folder, *name)
    return [*filter(_is_users_file, (place.with_name(f"{place.name}.py"), place / "__init__.py"))]


def _imports(file: Path) -> Iterator[tuple[list[Path], list[str]]]:
    """Yield the parts of each name that a file imports, with the folders in which it may start."""
    everywhere = [Path(folder).absolute() for folder in sys.path]
    for node in _nodes(file.read_bytes()):
        if isinstance(node, ast.Import):
            yield from ((everywhere, each.name.split(".")) for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            folders = list(file.parents[node.level - 1 : node.level]) or everywhere
            package = node.module.split(".") if node.module else []
            yield from ((folders, [*package, each.name]) for each in node.names)


def _data_files(sources: list[str | bytes]) -> list[tuple[str, int]]:
    """Return the files whose paths stand in some code, each with the time of its last change."""
    texts = {
        node.value
        for source in sources
        for node in _nodes(source)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    }
    changes = []
    for text in sorted(texts):
        with suppress(OSError, ValueError):  # most texts are no path
            if Path(text).is_file():
                changes.append((text, Path(text).stat().st_mtime_ns))
    return changes


def _nodes(source: str | bytes) -> Iterator[ast.AST]:
    with suppress(SyntaxError):  # Python reports that, if the file is ever imported
        yield from ast.walk(ast.parse(source))


def _installation(package: str) -> float | None:
    """Return when a library was installed, which every upgrade changes."""
    with suppress(AttributeError, OSError, TypeError, ValueError):  # it has no file, or is absent
        file = Path(find_spec(package).origin)  # type: ignore[union-attr, arg-type]
        return None if _is_users_file(file) else file.stat().st_mtime
    return None


def _place(definition: Any) -> tuple[str, int] | None:
    with suppress(TypeError, OSError):
        if _is_users_file(file := inspect.getfile(inspect.unwrap(definition))):
            return file, inspect.getsourcelines(definition)[1]
    return None


def _at(place: tuple[str, int | None] | None) -> str:
    if place is None:
        return ""
    file, number = place
    linecache.checkcache(file)
    text = linecache.getline(file, number or 0).strip()
    return f" at {Path(file).name}, line {number}" + (f" ({text})" if text else "")


_unpickled = cache(cloudpickle.loads)
