"""Eight floats as one value, for recurrences that the compiler cannot vectorise by itself.

They take + - * and / with each other, and exist only inside kernels. LLVM maps them to whatever
registers the processor has.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
_IR = ir.VectorType(ir.DoubleType(), LANES)


class _VectorType(types.Type):  # type: ignore[misc]
    pass


_VECTOR = _VectorType("volflow.Vector")
register_model(_VectorType)(lambda manager, front: models.PrimitiveModel(manager, front, _IR))


def _define(operation: Any, instruction: str) -> None:
    def result_type(left: Any, right: Any) -> Any:
        return _VECTOR if left == right == _VECTOR else None

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=("contract",))

    type_callable(operation)(lambda _context: result_type)
    lower_builtin(operation, _VECTOR, _VECTOR)(generate)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _IR.as_pointer())


def _load(_typing: Any, array: Any, _offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _VECTOR(array, types.intp), generate


def _store(_typing: Any, array: Any, _offset: Any, _value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)
        return context.get_dummy_value()

    return types.none(array, types.intp, _VECTOR), generate


def _spread(_typing: Any, _value: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_IR(ir.Undefined), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _VECTOR(types.float64), generate


load = intrinsic(_load)
"""load(array, offset): from a flat `offset` on in a contiguous array, with no bounds check."""

store = intrinsic(_store)
"""store(array, offset, vector): the reverse of `load`."""

spread = intrinsic(_spread)
"""spread(x): x in every lane."""
