"""Work that is handed to a pool of threads runs in the span of whoever handed it over."""

from __future__ import annotations

import functools
import inspect
import itertools
from types import ModuleType
from typing import Any, Callable, Iterable, Iterator

from ._calls import recording


def run_in(place: recording.Place, function: Callable[..., Any], /, *args: Any,
           **kwargs: Any) -> Any:
    place.enter()
    try:
        return function(*args, **kwargs)
    finally:
        place.leave()


def _pickles_its_work(pool: object) -> bool:
    return any(base.__name__ == "InterpreterPoolExecutor" for base in type(pool).__mro__)


def follow_pools(module: ModuleType) -> None:
    original = module.ThreadPoolExecutor.submit

    @functools.wraps(original)
    def submit(self: object, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        place = recording.here()
        if place is not None and not _pickles_its_work(self):
            function = functools.partial(run_in, place, function)
        return original(self, function, *args, **kwargs)

    module.ThreadPoolExecutor.submit = submit


def follow_futures(module: ModuleType) -> None:
    original = module.Future.add_done_callback

    @functools.wraps(original)
    def add_done_callback(self: object, fn: Callable[..., Any]) -> None:
        place = recording.here()
        original(self, functools.partial(run_in, place, fn) if place else fn)

    module.Future.add_done_callback = add_done_callback


def _run_in_copy(place: recording.Place, function: Callable[..., Any], /, *args: Any,
                 **kwargs: Any) -> Any:
    """For a function that several threads run at once."""
    return run_in(place.copy(), function, *args, **kwargs)


def _drawn_in(place: recording.Place, iterable: Iterable[Any]) -> Iterator[Any]:
    iterator = run_in(place, iter, iterable)
    # The StopIteration of next() ends the map.
    yield from map(functools.partial(run_in, place, next), itertools.repeat(iterator))


def _handing_over(method: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(method)
    is_lazy = method.__name__.startswith("imap")

    @functools.wraps(method)
    def hand_over(*args: Any, **kwargs: Any) -> Any:
        place = recording.here()
        if place is None:
            return method(*args, **kwargs)
        call = signature.bind(*args, **kwargs)
        given = call.arguments
        for name in "func", "callback", "error_callback":
            if given.get(name) is not None:
                given[name] = functools.partial(_run_in_copy, place, given[name])
        if is_lazy and "iterable" in given:
            given["iterable"] = _drawn_in(place, given["iterable"])
        return method(*call.args, **call.kwargs)
    return hand_over


def follow_multiprocessing(module: ModuleType) -> None:
    for name in ("apply_async", "map", "map_async", "starmap", "starmap_async", "imap",
                 "imap_unordered"):
        setattr(module.ThreadPool, name, _handing_over(getattr(module.ThreadPool, name)))


def follow_to_thread(module: Any) -> None:
    """Trio's, or AnyIO's, which runs the plain handlers of Starlette and FastAPI."""
    original = module.run_sync
    keyword = "sync_fn" if module.__name__.startswith("trio") else "func"

    @functools.wraps(original)
    async def run_sync(*args: Any, **options: Any) -> Any:
        place = recording.here()
        if place and args:
            args = (functools.partial(run_in, place, args[0]), *args[1:])
        elif place and keyword in options:
            options[keyword] = functools.partial(run_in, place, options[keyword])
        return await original(*args, **options)

    module.run_sync = run_sync
