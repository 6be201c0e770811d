"""Operations on many rows at once, which LLVM would not find in a loop. It lowers them for any processor."""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic, models, register_model

from .intrinsics import element_address

# The node numbers of 32 rows fill the widest register.
_LANES = 32
_PARTS = 2
COMPRESSED_ROWS = 16
VECTOR_ROWS = _LANES * _PARTS
VECTOR_CODES = 32
# Without AVX-512, LLVM would emulate the compress instruction, more slowly than a plain loop.
CAN_COMPRESS = "+avx512f" in (codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES)

_SHORT, _INT32, _INT64 = map(ir.IntType, (16, 32, 64))


class _PlacesType(types.Type):
    """The current node of each of `VECTOR_ROWS` rows, counted from its tree's root. The numbers stay in registers."""


@register_model(_PlacesType)
class _PlacesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, ir.ArrayType(ir.VectorType(_SHORT, _LANES), _PARTS))


_PLACES = _PlacesType("places")
_RUN = types.UniTuple(types.uint16, 3)


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any, count: int) -> Any:
    first = element_address(context, builder, types.void(array_type), (array, index))
    return builder.bitcast(first, ir.VectorType(context.get_data_type(array_type.dtype), count).as_pointer())


def _repeated(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(ir.Constant(ir.VectorType(value.type, count), None), value, _INT32(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(_INT32, count), None))


@intrinsic
def compress_rows(_: Any, rows: Any, goes_left: Any, at: Any, out: Any, front: Any, back: Any) -> Any:
    """Write `COMPRESSED_ROWS` rows to `out`: the left from `front` up, the others from before `back` down.

    Returns how many went left. At either end, the rest of `COMPRESSED_ROWS` places is overwritten too.
    """

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        block = builder.load(_pointer(context, builder, rows, arguments[0], arguments[2], COMPRESSED_ROWS), align=1)
        flags = builder.load(
            _pointer(context, builder, goes_left, arguments[1], arguments[2], COMPRESSED_ROWS), align=1
        )
        is_left = builder.icmp_unsigned("!=", flags, flags.type(None))
        blank = block.type(None)
        prototype = ir.FunctionType(block.type, [block.type, is_left.type, block.type])
        name = f"llvm.experimental.vector.compress.v{COMPRESSED_ROWS}i32"
        compress = cgutils.get_or_insert_function(builder.module, prototype, name)
        left, right = (builder.call(compress, [block, side, blank]) for side in (is_left, builder.not_(is_left)))
        right = builder.shuffle_vector(right, right, block.type(list(reversed(range(COMPRESSED_ROWS)))))
        for part, start in ((left, arguments[4]), (right, builder.sub(arguments[5], _INT64(COMPRESSED_ROWS)))):
            builder.store(part, _pointer(context, builder, out, arguments[3], start, COMPRESSED_ROWS), align=1)
        return builder.zext(builder.ctpop(builder.bitcast(is_left, ir.IntType(COMPRESSED_ROWS))), _INT64)

    return types.int64(rows, goes_left, types.intp, out, types.intp, types.intp), generate


@intrinsic
def at_root(_: Any) -> Any:
    return _PLACES(), lambda context, builder, signature, arguments: context.get_constant_null(_PLACES)


def _mover(
    goes_right: Callable[[Any, Any, Any], Any], context: Any, builder: Any, signature: Any, arguments: Any
) -> Any:
    places, before, run, tile, start, test = arguments
    first, count, first_child = cgutils.unpack_tuple(builder, run)
    shift = builder.sub(first_child, builder.add(first, first))
    firsts, counts, shifts = (_repeated(builder, value, _LANES) for value in (first, count, shift))
    for part in range(_PARTS):
        index = builder.add(start, _INT64(part * _LANES))
        values = builder.load(_pointer(context, builder, signature.args[3], tile, index, _LANES), align=1)
        old = builder.extract_value(before, part)
        right, applies = goes_right(builder, values, test)
        reached = builder.add(builder.add(old, old), builder.sub(shifts, builder.sext(right, old.type)))
        moves = builder.and_(applies, builder.icmp_unsigned("<", builder.sub(old, firsts), counts))
        places = builder.insert_value(places, builder.select(moves, reached, builder.extract_value(places, part)), part)
    return places


def _exceeds(builder: Any, values: Any, threshold: Any) -> tuple[Any, Any]:
    """Return two masks: the rows that go right, and the rows that the test applies to."""
    right = builder.fcmp_unordered(">", values, _repeated(builder, threshold, _LANES))
    return right, right.type(1)


def _is_no_member(builder: Any, codes: Any, test: Any) -> tuple[Any, Any]:
    first_code, members = (_repeated(builder, scalar, _LANES) for scalar in cgutils.unpack_tuple(builder, test))
    words = members.type
    offsets = builder.sub(builder.fptosi(codes, words), first_code)
    bits = builder.and_(builder.shl(words(1), builder.and_(offsets, words(VECTOR_CODES - 1))), members)
    return builder.icmp_unsigned("==", bits, words(None)), builder.icmp_unsigned("<", offsets, words(VECTOR_CODES))


@intrinsic
def move_by_threshold(_: Any, places: Any, before: Any, run: Any, tile: Any, start: Any, threshold: Any) -> Any:
    """Move the rows that were in the nodes of `run` (a first node, a count and a first child) to their children.

    `before` says where the rows were. A row goes left if its value, in the tile from `start` on, is at most the
    threshold.
    """
    return _PLACES(_PLACES, _PLACES, _RUN, tile, types.intp, tile.dtype), partial(_mover, _exceeds)


@intrinsic
def move_by_category(_: Any, places: Any, before: Any, run: Any, tile: Any, start: Any, test: Any) -> Any:
    """Move rows as `move_by_threshold` does, by a test of `VECTOR_CODES` categories.

    `test` is the first category's code, and a bit for each category that goes left.
    """
    signature = _PLACES(_PLACES, _PLACES, _RUN, tile, types.intp, types.UniTuple(types.uint32, 2))
    return signature, partial(_mover, _is_no_member)


@intrinsic
def write_places(_: Any, out: Any, start: Any, places: Any, root: Any) -> Any:
    """`out[start : start + VECTOR_ROWS] = root + places`"""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        roots = _repeated(builder, arguments[3], _LANES)
        for part, numbers in enumerate(cgutils.unpack_tuple(builder, arguments[2], _PARTS)):
            index = builder.add(arguments[1], _INT64(part * _LANES))
            target = _pointer(context, builder, out, arguments[0], index, _LANES)
            builder.store(builder.add(builder.zext(numbers, roots.type), roots), target, align=1)

    return types.void(out, types.intp, _PLACES, types.uint32), generate
