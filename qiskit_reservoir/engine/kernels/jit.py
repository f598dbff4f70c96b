"""How kernels are compiled, and a vector of 16 doubles that they compute with.

LLVM maps the vector to whatever registers the processor has. Its automatic vectoriser cannot do
this job: it gives up on the many possibly overlapping rows of an in-place update.
"""

import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from llvmlite import ir
from numba import extending, njit, types

from ..planning.costs import LANES

_jit: Any = partial(njit, nogil=True, error_model="numpy")

intrinsic: Any = extending.intrinsic
#: For functions that only other kernels call; it saves compiling a Python entry point.
helper = _jit(no_cpython_wrapper=True, no_cfunc_wrapper=True)
inlined = _jit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)
#: For a large function with few callers: each level of calls optimises all beneath it again.
pasted = _jit(inline="always")

#: A pointer to doubles or integers, from `pointer`.
Pointer = Any

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_REVISION = zlib.crc32(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
)


def kernel(function: Callable, **options: bool) -> Any:
    """Compile ``function`` on first use, and keep the code on disk if any folder is writable."""
    # Numba's cache outlives an upgrade, and overlooks changed helpers and constants in other files.
    function.__qualname__ += f"_{_REVISION:08x}"
    try:
        return _jit(cache=True, **options)(function)
    except RuntimeError:
        return _jit(**options)(function)


#: For a `helper` that several kernels call and that takes seconds to compile.
large_helper = partial(kernel, no_cpython_wrapper=True, no_cfunc_wrapper=True)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="qiskit_reservoir.Vector")


_vector = _VectorType()


@extending.register_model(_VectorType)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


@intrinsic
def pointer(_: Any, array: Any) -> Any:
    """The start of a contiguous array that the kernel's caller keeps alive.

    Passing arrays between functions counts references atomically, which costs more than a small
    block; a pointer is free, and indexing it skips the test for a negative index.
    """

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return (types.CPointer(array.dtype)(array), generate) if array.layout == "C" else None


@intrinsic
def offset(_: Any, array: Any, index: Any) -> Any:
    """The pointer to ``array[index]``."""
    return array(array, types.intp), lambda _c, builder, _s, args: builder.gep(args[0], [args[1]])


@intrinsic
def zero(_: Any) -> Any:
    """A vector of zeros."""
    return _vector(), lambda *_: ir.Constant(_VECTOR, None)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The vector that starts at ``array[index]``."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        address = builder.gep(arguments[0], [arguments[1]])
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=8)

    return _vector(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write a vector from ``array[index]`` on."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        address = builder.gep(arguments[0], [arguments[1]])
        builder.store(arguments[2], builder.bitcast(address, _VECTOR.as_pointer()), align=8)

    return types.void(array, types.intp, value), generate


@intrinsic
def add_scaled(_: Any, total: Any, scale: Any, value: Any) -> Any:
    """``total + scale * value``, where ``scale`` is a number or a vector."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        scales = arguments[1]
        if scale != _vector:
            first = builder.insert_element(ir.Constant(_VECTOR, None), scales, ir.IntType(32)(0))
            everywhere = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
            scales = builder.shuffle_vector(first, first, everywhere)
        product = builder.fmul(scales, arguments[2], flags=("contract",))
        return builder.fadd(arguments[0], product, flags=("contract",))

    return _vector(total, scale if scale == _vector else types.float64, value), generate


@intrinsic
def xor_lanes(_: Any, value: Any, flips: Any) -> Any:
    """The vector whose lane ``k`` is lane ``k ^ flips`` of ``value``; higher bits do not count."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        result, mask = arguments
        for bit in (1 << k for k in range(LANES.bit_length() - 1)):
            order = ir.VectorType(ir.IntType(32), LANES)([lane ^ bit for lane in range(LANES)])
            is_set = builder.icmp_signed("!=", builder.and_(mask, mask.type(bit)), mask.type(0))
            result = builder.select(is_set, builder.shuffle_vector(result, result, order), result)
        return result

    return _vector(value, types.int64), generate


@intrinsic
def count_bits(_: Any, value: Any) -> Any:
    """The number of bits that are set."""
    return types.int64(types.int64), lambda _c, builder, _s, arguments: builder.ctpop(arguments[0])
