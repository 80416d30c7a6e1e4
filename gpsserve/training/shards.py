"""The rows of a run, in pieces that stay where they are. Only functions and small results travel."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

from numpy.typing import NDArray

Piece = TypeVar("Piece", covariant=True)
Result = TypeVar("Result")


class Shards(Protocol[Piece]):
    """Work may be sent to another process and run more than once, so it must not change its piece."""

    def __len__(self) -> int: ...

    def map(self, work: Callable[[Piece], Result]) -> list[Result]:
        """Give each piece's result, in the order of the rows."""

    def total(self, work: Callable[[Piece], Sequence[NDArray[Any]]]) -> Sequence[NDArray[Any]]:
        """Add up the pieces' arrays, in an order that depends only on their number."""

    def derive(self, work: Callable[[Piece], Result]) -> "Shards[Result]":
        """Make a new piece beside each."""


class OneShard(Shards[Piece]):
    """All the rows, in this process."""

    def __init__(self, piece: Piece) -> None:
        self._piece = piece

    def __len__(self) -> int:
        return 1

    def map(self, work: Callable[[Piece], Result]) -> list[Result]:
        return [work(self._piece)]

    def total(self, work: Callable[[Piece], Sequence[NDArray[Any]]]) -> Sequence[NDArray[Any]]:
        return work(self._piece)

    def derive(self, work: Callable[[Piece], Result]) -> Shards[Result]:
        return OneShard(work(self._piece))
