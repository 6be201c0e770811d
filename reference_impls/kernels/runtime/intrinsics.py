"""The few machine operations that Numba has no name for."""

import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)
_OF_THREE_INTEGERS = ir.FunctionType(ir.VoidType(), [_INT64] * 3)
_YIELD = "SwitchToThread" if sys.platform == "win32" else "sched_yield"


def element_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Return the address of element `arguments[1]` of the contiguous array `arguments[0]`."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


@intrinsic
def add_pair(_: Any, array: Any, index: Any, first: Any, second: Any) -> Any:
    """Do `array[index : index + 2] += first, second` as one vector load, add and store."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), 2)
        cell = builder.bitcast(element_address(context, builder, signature, arguments), vector.as_pointer())
        pair = ir.Constant(vector, None)
        for lane in range(2):
            pair = builder.insert_element(pair, arguments[2 + lane], _INT32(lane))
        builder.store(builder.fadd(builder.load(cell, align=8), pair), cell, align=8)

    return types.void(array, types.intp, types.float64, types.float64), generate


@intrinsic
def load_pair(_: Any, array: Any, index: Any, addend: Any) -> Any:
    """Load two neighbouring float32 as float64 and add `addend` to the second, all as one vector."""
    result = types.UniTuple(types.float64, 2)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        narrow = ir.VectorType(ir.FloatType(), 2)
        wide = ir.VectorType(ir.DoubleType(), 2)
        address = builder.bitcast(element_address(context, builder, signature, arguments), narrow.as_pointer())
        gradient_rows = builder.insert_element(ir.Constant(wide, [0.0, 0.0]), arguments[2], _INT32(1))
        pair = builder.fadd(builder.fpext(builder.load(address, align=4), wide), gradient_rows)
        return context.make_tuple(builder, result, [builder.extract_element(pair, _INT32(lane)) for lane in range(2)])

    return result(array, types.intp, types.float64), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching the `index`-th element of a contiguous array into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = ir.IntType(8).as_pointer()
        prototype = ir.FunctionType(ir.VoidType(), [pointer, _INT32, _INT32, _INT32])
        hint = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
        address = builder.bitcast(element_address(context, builder, signature, arguments), pointer)
        for_reading = _INT32(0)
        keep_close = _INT32(3)
        as_data = _INT32(1)
        builder.call(hint, [address, for_reading, keep_close, as_data])

    return types.void(array, types.intp), generate


@intrinsic
def atomic_load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = element_address(context, builder, signature, arguments)
        return builder.load_atomic(address, "acquire", 8, typ=_INT64)

    return types.int64(array, types.intp), generate


@intrinsic
def atomic_add(_: Any, array: Any, index: Any, amount: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.atomic_rmw("add", element_address(context, builder, signature, arguments), arguments[2], "acq_rel")

    return types.void(array, types.intp, types.int64), generate


@intrinsic
def compare_and_swap(_: Any, array: Any, index: Any, expected: Any, replacement: Any) -> Any:
    """Store `replacement` if the element still equals `expected`, and say whether it did."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = element_address(context, builder, signature, arguments)
        return builder.extract_value(builder.cmpxchg(address, *arguments[2:], "acq_rel", "acquire"), 1)

    return types.boolean(array, types.intp, types.int64, types.int64), generate


@intrinsic
def yield_core(_: Any) -> Any:
    """Let another thread have this core, if one is waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.call(cgutils.get_or_insert_function(builder.module, ir.FunctionType(_INT32, []), _YIELD), [])

    return types.void(), generate


def _call(context: Any, builder: Any, address: Any, argument_types: Any, arguments: Any) -> None:
    prototype = context.call_conv.get_function_type(types.void, argument_types)
    function = builder.inttoptr(address, prototype.as_pointer())
    context.call_conv.call_function(builder, function, types.void, argument_types, arguments)


@intrinsic
def call_at(_: Any, address: Any, first: Any, second: Any) -> Any:
    """Call the kernel at `address`. Called by name, it would be optimised again inside every caller."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _call(context, builder, arguments[0], signature.args[1:], arguments[1:])

    return types.void(types.int64, first, types.unliteral(second)), generate


@intrinsic
def call_back(_: Any, address: Any, first: Any, second: Any, third: Any) -> Any:
    """Call a C function of three integers, such as one that ctypes made of a Python function."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.call(builder.inttoptr(arguments[0], _OF_THREE_INTEGERS.as_pointer()), arguments[1:])

    return types.void(*[types.int64] * 4), generate


@intrinsic
def closure(_: Any, address: Any, argument: Any) -> Any:
    """Return two numbers, f and x, with which `call_back(f, x, a, b)` calls the kernel at `address` on `argument, a,
    b`.

    They stay valid until the function that asked for them returns.
    """
    result = types.UniTuple(types.int64, 2)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kept = cgutils.alloca_once_value(builder, cgutils.make_anonymous_struct(builder, arguments))
        entry = ir.Function(builder.module, _OF_THREE_INTEGERS, builder.module.get_unique_name("closure"))
        entry.linkage = "internal"
        inside = ir.IRBuilder(entry.append_basic_block())
        target, bound_argument = cgutils.unpack_tuple(inside, inside.load(inside.inttoptr(entry.args[0], kept.type)), 2)
        _call(context, inside, target, (argument, types.int64, types.int64), (bound_argument, *entry.args[1:]))
        inside.ret_void()
        return context.make_tuple(builder, result, [builder.ptrtoint(part, _INT64) for part in (entry, kept)])

    return result(types.int64, argument), generate
