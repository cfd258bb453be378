"""A task of Trio lies in the span that started it, as one of asyncio does."""

from __future__ import annotations

import functools
from typing import Any, Callable

from . import _loans, _pools
from ._calls import recording


class _Instrument:
    """Trio calls these methods by their names. A task's own spans are followed by their frames."""

    def __init__(self) -> None:
        self._places: dict[object, recording.Place] = {}

    def task_spawned(self, task: object) -> None:
        if place := _loans.place_to_keep():
            self._places[task] = place

    def before_task_step(self, task: object) -> None:
        if place := self._places.get(task):
            place.enter()

    def after_task_step(self, task: object) -> None:
        if place := self._places.get(task):
            place.leave()

    def task_exited(self, task: object) -> None:
        if place := self._places.pop(task, None):
            place.leave()


def follow_trio(trio: Any) -> None:
    if not hasattr(trio, "Nursery"):
        return  # It is a module of the program's own.
    instrument = _Instrument()

    def instrumenting(start: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(start)
        def start_in_place(*args: Any, **kwargs: Any) -> Any:
            if recording.here():
                trio.lowlevel.add_instrument(instrument)
            return start(*args, **kwargs)
        return start_in_place

    trio.Nursery.start_soon = instrumenting(trio.Nursery.start_soon)
    trio.Nursery.start = instrumenting(trio.Nursery.start)
    _pools.follow_to_thread(trio.to_thread)
