"""The state of drivers and live gauges as plain data, so that a segment can replay alone.

Unlike a pickle it calls nothing. It only fills in objects of our own classes, and takes all that
is not data, such as networks and settings, from a twin that was made from the same station file.
"""

import dataclasses
import enum
import sys
from collections import deque
from typing import Any

import msgspec
import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

_OURS = tuple(
    f"gaugelet.{part}" for part in ("gauges", "records", "sensors", "station.live_", "timing")
)
_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_PLAIN = (type(None), bool, int, float, str, bytes)
_ABSENT = object()


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith(_OURS)


def _attributes(thing: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(thing):
        return {field.name: getattr(thing, field.name) for field in dataclasses.fields(thing)}
    return vars(thing)


class _Packer:
    def __init__(self) -> None:
        self._seen: dict[int, tuple[int, Any]] = {}  # what is shared must stay shared

    def pack(self, thing: Any) -> Any:
        kind = type(thing)
        if kind in _PLAIN:
            return ["int", str(thing)] if kind is int and abs(thing) >= 2**63 else thing
        if id(thing) in self._seen:
            return ["again", self._seen[id(thing)][0]]
        self._seen[id(thing)] = (number := len(self._seen)), thing
        return ["first", number, *self._parts(thing, kind)]

    def _parts(self, thing: Any, kind: type) -> list[Any]:
        name = f"{kind.__module__}:{kind.__qualname__}"
        if isinstance(thing, np.ndarray | np.generic):
            shape = thing.shape if isinstance(thing, np.ndarray) else None
            return ["array", self.pack(thing.dtype), shape, thing.tobytes()]
        if isinstance(thing, np.dtype):
            return ["dtype", self.pack(dtype_to_descr(thing)), thing.isalignedstruct]
        if kind in _COLLECTIONS.values() or kind is deque:
            return [kind.__name__, [*map(self.pack, thing)], getattr(thing, "maxlen", None)]
        if kind is dict:
            return ["dict", [(self.pack(key), self.pack(value)) for key, value in thing.items()]]
        if kind is bytearray:
            return ["bytearray", bytes(thing)]
        if isinstance(thing, type) and _is_ours(thing):
            return ["class", f"{thing.__module__}:{thing.__qualname__}"]
        if not _is_ours(kind):
            return ["twin", name]
        if isinstance(thing, enum.Enum):
            return ["enum", name, thing.value]
        if isinstance(thing, msgspec.Struct):
            return ["struct", name, msgspec.to_builtins(thing)]
        if isinstance(thing, tuple):
            return ["named", name, [*map(self.pack, thing)]]
        if hasattr(thing, "snapshot"):
            return ["gauge", thing.snapshot()]
        return [
            "object",
            name,
            {key: self.pack(value) for key, value in _attributes(thing).items()},
        ]


def _our_class(name: str) -> Any:
    module, _, qualified = name.partition(":")
    kind = getattr(sys.modules[module], qualified)
    if not (isinstance(kind, type) and _is_ours(kind)):
        raise ValueError(f"{name} is not one of our classes")
    return kind


def _item(twin: Any, key: Any) -> Any:
    try:
        return twin[key]
    except (LookupError, TypeError):
        return _ABSENT


class _Unpacker:
    def __init__(self) -> None:
        self._made: dict[int, Any] = {}
        self._filled: set[int] = set()

    def unpack(self, data: Any, twin: Any = _ABSENT) -> Any:
        match data:
            case ["int", digits]:
                return int(digits)
            case ["again", number]:
                return self._made[number]
            case ["first", number, *parts]:
                self._made[number] = self._make(parts, twin, number)
                return self._made[number]
        return data

    def _items(self, items: list[Any], twin: Any) -> list[Any]:
        return [self.unpack(item, _item(twin, i)) for i, item in enumerate(items)]

    def _make(self, parts: list[Any], twin: Any, number: int) -> Any:
        match parts:
            case ["array", dtype, shape, content]:
                array = np.frombuffer(bytearray(content), self.unpack(dtype))  # refuses objects
                return array[0] if shape is None else array.reshape(shape)
            case ["dtype", description, aligned]:
                dtype = descr_to_dtype(self.unpack(description))
                return (
                    np.dtype([(n, dtype[n]) for n in dtype.names or ()], align=True)
                    if aligned
                    else dtype
                )
            case ["deque", items, most]:
                return deque(self._items(items, twin), most)
            case [collection, items, None] if collection in _COLLECTIONS:
                return _COLLECTIONS[collection](self._items(items, twin))
            case ["dict", pairs]:
                return {
                    (k := self.unpack(key)): self.unpack(value, _item(twin, k))
                    for key, value in pairs
                }
            case ["bytearray", content]:
                return bytearray(content)
            case ["twin", _] if twin is not _ABSENT:
                return twin
            case ["class", name]:
                return _our_class(name)
            case ["enum", name, value] if issubclass(_our_class(name), enum.Enum):
                return _our_class(name)(value)
            case ["struct", name, fields]:
                return (
                    twin
                    if twin is not _ABSENT and twin is not None
                    else msgspec.convert(fields, _our_class(name))
                )
            case ["named", name, items]:
                return tuple.__new__(_our_class(name), self._items(items, twin))
            case ["gauge", snapshot] if twin.restore(snapshot):
                return twin
            case ["object", name, attributes]:
                return self._object(_our_class(name), attributes, twin, number)
        raise ValueError(f"nothing here fits a stored {parts[:2]!s:.80}")

    def _object(self, kind: Any, attributes: dict[str, Any], twin: Any, number: int) -> Any:
        """The twin itself where there is one, since closures may refer to it."""
        alike = type(twin) is kind
        in_place = alike and not dataclasses.is_dataclass(kind) and id(twin) not in self._filled
        thing = self._made[number] = twin if in_place else object.__new__(kind)
        self._filled.add(id(thing))
        own = dict(_attributes(twin)) if alike else {}
        for key, value in attributes.items():
            object.__setattr__(thing, key, self.unpack(value, own.get(key, _ABSENT)))
        return thing


def packed(state: Any) -> bytes:
    return msgspec.msgpack.encode(_Packer().pack(state))


def unpacked(snapshot: bytes, twin: Any) -> Any:
    """Raises ValueError, after which the twin is of no use."""
    try:
        return _Unpacker().unpack(msgspec.msgpack.decode(snapshot), twin)
    except (msgspec.MsgspecError, LookupError, AttributeError, TypeError, RecursionError) as error:
        raise ValueError(f"{type(error).__name__}: {error}") from None
