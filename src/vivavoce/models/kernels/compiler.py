"""Compiles the kernels to one object file, which loads without Numba's second of start-up."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar, cast, get_type_hints

from llvmlite import binding as llvm
from numba import cfunc, njit, types

from vivavoce.models.kernels.intrinsics import call, fetch_add, unpacker

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "_nrt": False}
_INLINED: dict[str, Any] = {
    "forceinline": True,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
_KERNELS: list[Callable[..., None]] = []
_sched_yield = types.ExternalFunction("sched_yield", types.int32())


def helper(function: F) -> F:
    return cast(F, njit(function, **_OPTIONS, **_INLINED))


def kernel(function: F) -> F:
    """Its parameters are a task's number, the address of scratch memory, and its own."""
    _KERNELS.append(function)
    return function


def _run(program: Any, active: Any, most: int, scratch: int, address: int) -> None:
    """Work through a program with whichever other threads come, until it ends.

    A step is its kernel, its size in words, its tasks, how many are taken and how many are done,
    and then its arguments. The thread leaves early if more than `most` are at work.
    """
    at = 0
    while program[at] and fetch_add(active, 0, 0) <= most:
        task = fetch_add(program, at + 3, 1)
        while task < program[at + 2]:
            call(program[at], task, address + 8 * (at + 5), scratch)
            fetch_add(program, at + 4, 1)
            task = fetch_add(program, at + 3, 1)
        while fetch_add(program, at + 4, 0) < program[at + 2]:
            _sched_yield()
        at += program[at + 1]


def _entry(function: Callable[..., None]) -> Any:
    hints = list(get_type_hints(function, include_extras=True).values())[2:-1]
    unpack = unpacker([types.int64 if hint is int else hint.__metadata__[0] for hint in hints])
    body = helper(function)

    def entry(task: int, arguments: int, scratch: int) -> None:
        body(task, scratch, *unpack(arguments))

    return cfunc(types.void(*[types.int64] * 3), **_OPTIONS)(entry)


def compile_kernels(machine: Any) -> bytes:
    """Each kernel is exported under its own name, and the loop that calls them as `run`."""
    for name in ("layers", "convolution"):
        import_module(f"vivavoce.models.kernels.{name}")
    words = types.CPointer(types.int64)
    entries = {function.__name__: _entry(function) for function in _KERNELS}
    entries["run"] = cfunc(types.void(words, words, *[types.int64] * 3), **_OPTIONS)(_run)
    linked = llvm.parse_assembly("")
    for name, entry in entries.items():
        module = llvm.parse_assembly(entry.inspect_llvm())
        for function in module.functions:
            if function.name == entry.native_name:
                function.name = name
            elif not function.is_declaration:
                function.linkage = "internal"
        linked.link_in(module)
    # This drops Numba's handling of errors, which cannot happen here and would call into Python.
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(2))
    builder.getModulePassManager().run(linked, builder)
    for function in linked.functions:
        if function.is_declaration and function.name.startswith(("Py", "numba_")):
            raise RuntimeError(f"a kernel calls {function.name}, so it cannot run without Numba")
    return bytes(machine.emit_object(linked))
