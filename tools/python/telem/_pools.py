"""Work that is handed to a pool of threads runs in the span of whoever handed it over."""

from __future__ import annotations

import functools
from types import ModuleType
from typing import Any, Callable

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


def _run_in_copy(place: recording.Place, function: Callable[..., Any], /, *args: Any,
                 **kwargs: Any) -> Any:
    """For a function that several threads run at once."""
    return run_in(place.copy(), function, *args, **kwargs)


def _handing_over(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def hand_over(self: object, func: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        place = recording.here()
        if place is not None:
            func = functools.partial(_run_in_copy, place, func)
        return method(self, func, *args, **kwargs)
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
