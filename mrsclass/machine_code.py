"""Loops that numba compiles once, and that later processes run without importing it.

Importing numba takes longer than converting a scan. So a loop's machine code is kept in a file,
which llvmlite, numba's own back end, loads in a tenth of that time.

A loop takes C-contiguous arrays and numbers, and writes its results into arrays that it is given.
It cannot allocate or raise, and no index is checked. It may call subroutines, and its sums may be
taken in any order. ``loop.__wrapped__`` is the same in plain Python.
"""

import ctypes
import hashlib
import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, wraps
from operator import attrgetter
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numpy as np

from mrsclass.core import Array

_Arguments = ParamSpec("_Arguments")
_Function = TypeVar("_Function", bound=Callable[..., Any])
# Of each argument.
_Kinds = tuple[tuple[np.dtype, int, bool], ...]
_kind_of = attrgetter("dtype", "ndim", "flags.c_contiguous")

_OPTIONS = {"error_model": "numpy", "forceinline": True, "fastmath": {"reassoc", "contract", "nsz"}}
_CACHE_LINE = 64
# In words: where NumPy's C interface has an array's data and shape, after Python's own header.
_DATA = object.__basicsize__ // ctypes.sizeof(ctypes.c_void_p)
_SHAPE = _DATA + 2

_subroutines: list[Callable[..., Any]] = []
_registered: set[Callable[..., Any]] = set()
_one_at_a_time = threading.Lock()


def subroutine(function: _Function) -> _Function:
    """Let loops call `function`."""
    _subroutines.append(function)
    return function


def machine_code(loop: Callable[_Arguments, None]) -> Callable[_Arguments, None]:
    """Run `loop` as machine code, which is made for each kind of arguments on first use."""
    if os.environ.get("NUMBA_DISABLE_JIT", "0") != "0":
        return loop
    loaded: dict[_Kinds, Callable[..., None]] = {}

    @wraps(loop)
    def run(*arguments: Any) -> None:
        arrays = [*map(np.asarray, arguments)]
        if (entry := loaded.get(kinds := (*map(_kind_of, arrays),))) is None:
            if not all(contiguous for *_, contiguous in kinds):
                raise ValueError(f"{loop.__name__} takes only C-contiguous arrays")
            with _one_at_a_time:
                entry = loaded[kinds] = loaded.get(kinds) or _loaded(_code(loop, kinds), len(kinds))
        entry(*arrays)

    return run  # type: ignore[return-value]


def aligned(*shape: int, dtype: type = float) -> Array:
    """An empty array that starts a cache line. Loops over it are a third faster."""
    memory: Array = np.empty(math.prod(shape) + _CACHE_LINE, dtype)
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory))  # type: ignore[arg-type]
    return np.ndarray(shape, dtype, memory, -address % _CACHE_LINE)


def _code(loop: Callable[..., None], kinds: _Kinds) -> bytes:
    """The loop as an object file: a stored one if all that went into it is the same."""
    import llvmlite

    source = Path(loop.__code__.co_filename)
    made_of = (_ingredients(loop), _digest(__file__), _DATA, llvmlite.__version__)
    key = hashlib.sha256(repr((made_of, kinds, _processor())).encode()).hexdigest()[:24]
    name = f"{source.stem}.{loop.__name__}.{key}.o"
    for folder in _folders(source):
        with suppress(OSError):
            stored = (folder / name).read_bytes()
            if hashlib.sha256(stored[32:]).digest() == stored[:32]:
                return stored[32:]
    code = _compiled(loop, kinds)
    for folder in _folders(source):
        with suppress(OSError):
            folder.mkdir(exist_ok=True)
            (folder / name).write_bytes(hashlib.sha256(code).digest() + code)
            break
    return code


def _ingredients(function: Callable[..., Any]) -> list[object]:
    """The function's file, and the constants and subroutines that it names."""
    found: list[object] = [_digest(function.__code__.co_filename)]
    for value in map(function.__globals__.get, function.__code__.co_names):
        if callable(value):
            found += _ingredients(value) if value in _subroutines else []
        elif isinstance(value, int | float | tuple | np.ndarray):
            found.append(np.asarray(value).tolist())
    return found


@cache
def _digest(file: str) -> str:
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()


def _folders(source: Path) -> Iterator[Path]:
    """Beside the bytecode, which Python trusts too, and then in the user's cache.

    What is stored gets run. So the cache, which may lie in a shared place such as /tmp, is used
    only if nobody else can write to it.
    """
    yield source.with_name("__pycache__")
    with suppress(RuntimeError, OSError):  # There may be no home.
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "mrsclass")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        found = folder.stat()
        if os.name != "posix" or (found.st_uid == os.geteuid() and not found.st_mode & 0o022):
            yield folder


def _compiled(loop: Callable[..., None], kinds: _Kinds) -> bytes:
    """An object file whose function ``entry`` takes NumPy's array objects."""
    import llvmlite.binding as llvm
    import numba
    from numba.extending import register_jitable

    for function in {loop, *_subroutines} - _registered:
        _registered.add(register_jitable(**_OPTIONS)(function))
    arguments, objects = [], [f"object{number}" for number in range(len(kinds))]
    for name, (dtype, dimensions, _) in zip(objects, kinds, strict=True):
        shape = "".join(f"carray({name}[{_SHAPE}], 1, np.intp)[{n}], " for n in range(dimensions))
        array = f"carray({name}[{_DATA}], ({shape or '1,'}), np.{dtype.type.__name__})"
        arguments.append(array if dimensions else f"{array}[0]")
    names = {"loop": loop, "carray": numba.carray, "np": np}
    entry = eval(f"lambda {', '.join(objects)}: loop({', '.join(arguments)})", names)
    pointers = [numba.types.CPointer(numba.types.voidptr)] * len(kinds)
    compiled = numba.cfunc(numba.void(*pointers))(entry)

    module = llvm.parse_assembly(compiled.inspect_llvm())
    module.get_function(compiled.native_name).name = "entry"
    # The runtimes of numba and Python serve only to free and to raise, which loops never do.
    stubs = [f"define void @{name}() {{ ret void }}" for name in _of_runtimes(module.functions)]
    stubs += [f"@{name} = global i8 0" for name in _of_runtimes(module.global_variables)]
    module.link_in(llvm.parse_assembly("\n".join(stubs)))
    return bytes(_target_machine().emit_object(module))


def _of_runtimes(symbols: Iterable[Any]) -> list[str]:
    wanted = (symbol.name for symbol in symbols if symbol.is_declaration)
    return [name for name in wanted if name.startswith(("NRT", "numba", "Py", "_Py"))]


def _loaded(code: bytes, arguments: int) -> Callable[..., None]:
    import llvmlite.binding as llvm

    llvm.check_jit_execution()  # Where the system forbids it, a message is better than a crash.
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    prototype = ctypes.CFUNCTYPE(None, *[ctypes.py_object] * arguments)
    entry = prototype(engine.get_function_address("entry"))
    vars(entry)["owner"] = engine  # The code lives as long as its engine.
    return entry


@cache
def _processor() -> tuple[str, str, str]:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = ""
    with suppress(RuntimeError):  # Not every system tells.
        features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def _target_machine() -> Any:
    import llvmlite.binding as llvm

    triple, cpu, features = _processor()
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(cpu=cpu, features=features, opt=3, jit=True)
