"""Collectives over NumPy arrays."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar, Unpack, cast

from pentad import _core, _job
from pentad._arrays import Array, array_over, numpy
from pentad._settings import DeviceSettings, as_flags

Arrays = TypeVar("Arrays", bound="Array | list[Array]")
Groups = Iterable[Iterable[int]]


def _to_core(array: Array) -> _core.Array:
    array = numpy().asarray(array)
    native = array.astype(array.dtype.newbyteorder("="), copy=False)
    return _core.Array(native.dtype.name, list(native.shape), native.tobytes())


class Pod:
    """The devices of all the processes of a job, numbered by host and then by local index.

    A collective takes a list with an array for each of `local_devices`, and returns such a list.
    A process with one device may give and get the array alone. Arrays are float32, int32 or
    uint32. Every process must make the same calls. `groups` parts the devices into groups of one
    size that each act alone.
    """

    def __init__(self, **settings: Unpack[DeviceSettings]) -> None:
        _job.show_packages()
        self._pod = _core.Pod(as_flags(settings))
        _job.stay_to_the_end()
        self.device_count = self._pod.device_count()
        self.local_devices = self._pod.local_devices()

    def all_to_all(
        self, x: Arrays, split_axis: int = 0, concat_axis: int = 0, groups: Groups = ()
    ) -> Arrays:
        """Piece j along `split_axis` goes to device j, which joins them along `concat_axis`."""
        return self._run(self._pod.all_to_all, x, groups, split_axis, concat_axis)

    def all_reduce(self, x: Arrays, groups: Groups = ()) -> Arrays:
        """Every device gets the sum, of float32."""
        return self._run(self._pod.all_reduce, x, groups)

    def all_gather(self, x: Arrays, axis: int = 0, groups: Groups = ()) -> Arrays:
        """Every device gets all the arrays, joined along `axis`."""
        return self._run(self._pod.all_gather, x, groups, axis)

    def reduce_scatter(self, x: Arrays, axis: int = 0, groups: Groups = ()) -> Arrays:
        """Device j gets piece j of the sum."""
        return self._run(self._pod.reduce_scatter, x, groups, axis)

    def broadcast(self, x: Arrays, root: int = 0, groups: Groups = ()) -> Arrays:
        """Every device gets the array of the one at place `root` in its group."""
        return self._run(self._pod.broadcast, x, groups, root)

    def permute(self, x: Arrays, pairs: Sequence[tuple[int, int]], groups: Groups = ()) -> Arrays:
        """Moves arrays along (sender, receiver) pairs. A device without a sender gets zeros."""
        return self._run(self._pod.permute, x, groups, list(pairs))

    @staticmethod
    def _run(
        collective: Callable[..., list[_core.Array]], x: Arrays, groups: Groups, *arguments: object
    ) -> Arrays:
        arrays = [_to_core(array) for array in (x if isinstance(x, list) else [x])]
        results = [
            array_over(one.values(), one.dtype, one.shape)
            for one in collective(arrays, *arguments, [list(group) for group in groups])
        ]
        return cast(Arrays, results if isinstance(x, list) else results[0])
