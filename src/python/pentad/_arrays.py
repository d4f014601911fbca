"""NumPy, which only arrays need. It is as large as all of Pentad, so it is optional."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from numpy.typing import NDArray

Array: TypeAlias = "NDArray[Any]"


def numpy() -> Any:
    try:
        import numpy
    except ImportError:
        raise ImportError("Arrays need NumPy. Run: pip install numpy") from None
    return numpy


def array_over(values: bytearray, dtype: str, shape: Sequence[int]) -> Array:
    array: Array = numpy().frombuffer(values, dtype).reshape(shape)
    return array
