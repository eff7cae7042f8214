"""Numbers at any place in an array of bytes. The caller checks the bounds."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


def _loader(swapped: bool) -> Any:
    def load(_: Any, data: Any, at: Any, dtype: Any) -> Any:
        kind = dtype.instance_type
        result = types.float64 if isinstance(kind, types.Float) else types.int64

        def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            first = context.make_array(data)(context, builder, arguments[0]).data
            place = builder.gep(first, [context.cast(builder, arguments[1], at, types.intp)])
            pointer = builder.bitcast(place, ir.IntType(kind.bitwidth).as_pointer())
            bits = builder.load(pointer, align=1)
            bits = builder.bswap(bits) if swapped else bits
            value = builder.bitcast(bits, context.get_value_type(kind))
            return context.cast(builder, value, kind, result)

        return result(data, at, dtype), emit

    return intrinsic(load)


# little(data, at, np.float32) gives an int64 or a float64. Numba runs only on little-endian hosts.
little: Any = _loader(swapped=False)
big: Any = _loader(swapped=True)
