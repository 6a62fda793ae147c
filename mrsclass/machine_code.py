"""Loops that numba compiles once, and that later processes run without importing it.

Importing numba takes longer than converting a scan. So a loop's machine code is kept in a file,
which llvmlite, numba's own back end, loads in a tenth of that time.

A loop takes C-contiguous arrays and numbers, and writes its results into arrays that it is given.
It cannot allocate or raise, and no index is checked. It may call the subroutines of its own file,
whose sums may be taken in any order. ``loop.__wrapped__`` is the same in plain Python.
"""

import ctypes
import hashlib
import math
import os
import struct
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numpy as np

from mrsclass.core import Array

_Arguments = ParamSpec("_Arguments")
_Function = TypeVar("_Function", bound=Callable[..., Any])
# The data type and the number of dimensions of each argument.
_Kinds = tuple[tuple[np.dtype, int], ...]

_OPTIONS = {"error_model": "numpy", "forceinline": True, "fastmath": {"reassoc", "contract", "nsz"}}
_CACHE_LINE = 64

_unregistered: list[Callable[..., Any]] = []
_one_at_a_time = threading.Lock()


def subroutine(function: _Function) -> _Function:
    """Let loops call `function`."""
    _unregistered.append(function)
    return function


def machine_code(loop: Callable[_Arguments, None]) -> Callable[_Arguments, None]:
    """Run `loop` as machine code, which is made for each kind of arguments on first use."""
    if os.environ.get("NUMBA_DISABLE_JIT", "0") != "0":
        return loop
    loaded: dict[_Kinds, Callable[..., None]] = {}

    @wraps(loop)
    def run(*arguments: Any) -> None:
        arrays = list(map(np.asarray, arguments))
        kinds = tuple([(array.dtype, array.ndim) for array in arrays])
        if kinds not in loaded:
            with _one_at_a_time:
                loaded[kinds] = loaded.get(kinds) or _loaded(_code(loop, kinds))
        words: list[int] = []
        for array in arrays:
            if not array.flags.c_contiguous:
                raise ValueError(f"{loop.__name__} takes only C-contiguous arrays")
            words += _address(array), *array.shape
        loaded[kinds](struct.pack(f"{len(words)}N", *words))

    return run  # type: ignore[return-value]


def aligned(*shape: int, dtype: type = float) -> Array:
    """An empty array that starts a cache line. Loops over it are a third faster."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -_address(memory) % _CACHE_LINE)


def _address(array: Array) -> int:
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # type: ignore[arg-type]
    except (TypeError, ValueError):  # It is read-only or empty. This way takes thrice as long.
        return int(array.ctypes.data)


def _code(loop: Callable[..., None], kinds: _Kinds) -> bytes:
    """The loop as an object file: a stored one if all that went into it is the same."""
    import llvmlite

    source = Path(loop.__code__.co_filename)
    made_of = (source.read_bytes(), Path(__file__).read_bytes(), llvmlite.__version__)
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
    """An object file whose function ``entry`` takes each argument's address and shape in turn."""
    import llvmlite.binding as llvm
    import numba
    from numba.extending import register_jitable

    while _unregistered:
        register_jitable(**_OPTIONS)(_unregistered.pop())
    arguments, at = [], 0
    for dtype, dimensions in kinds:
        shape = "".join(f"sizes[{at + 1 + axis}], " for axis in range(dimensions))
        array = f"carray(addresses[{at}], ({shape or '1,'}), np.{dtype.type.__name__})"
        arguments.append(array if dimensions else f"{array}[0]")
        at += 1 + dimensions
    names = {"loop": register_jitable(**_OPTIONS)(loop), "carray": numba.carray, "np": np}
    entry = eval(f"lambda addresses, sizes: loop({', '.join(arguments)})", names)
    pointers = numba.types.CPointer(numba.types.voidptr), numba.types.CPointer(numba.intp)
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


def _loaded(code: bytes) -> Callable[..., None]:
    import llvmlite.binding as llvm

    llvm.check_jit_execution()  # Where the system forbids it, a message is better than a crash.
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    entry = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(
        engine.get_function_address("entry")
    )
    return lambda words, owner=engine: entry(words, words)  # The code lives as long as its engine.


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
