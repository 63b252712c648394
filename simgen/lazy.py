"""Collections whose items are fetched each time they are asked for, so that memory stays flat."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, TypeVar

_Key = TypeVar("_Key")
_Item = TypeVar("_Item")


class LazySequence(Sequence[_Item]):
    def __init__(self, length: int, fetch: Callable[[int], _Item]) -> None:
        self._indices, self._fetch = range(length), fetch

    def __len__(self) -> int:
        return len(self._indices)

    def __iter__(self) -> Iterator[_Item]:
        return map(self._fetch, self._indices)

    def __getitem__(self, index: Any) -> Any:
        chosen = self._indices[index]
        return list(map(self._fetch, chosen)) if isinstance(chosen, range) else self._fetch(chosen)


class LazyMapping(Mapping[_Key, _Item]):
    def __init__(self, keys: Collection[_Key], fetch: Callable[[_Key], _Item]) -> None:
        self._keys, self._fetch = keys, fetch

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[_Key]:
        return iter(self._keys)

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __getitem__(self, key: _Key) -> _Item:
        if key not in self._keys:
            raise KeyError(key)
        return self._fetch(key)
