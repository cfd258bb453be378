"""The public C headers, as far as the package uses them. Each library is loaded at first use."""

from __future__ import annotations

import ctypes
import functools
import os
from ctypes import (POINTER, Structure, c_bool, c_char, c_char_p, c_double, c_int, c_size_t,
                    c_uint, c_uint32, c_uint64, c_void_p)
from typing import Any

from ._loader import load
from ._threads import Loan

UNKNOWN = 2**64 - 1
MAX_STRING = 4096
MAX_KEYS = 32
SPAN_DETACHED = 0x4
SPAN_ASYNC = 0x24
PATH_LOST = 1
ATTACH_ALL = 0x1
ATTACH_EMPTY = 0x2
TAKE_FOR_RESET = 0x1
KINDS = ("counter", "gauge", "timer", "kernel")
COMBINES = ("sum", "max", "min")
KEEPS = ("changed", "always", "never")


def _fields(ctype: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, ctype) for name in names.split()]


class Handle(Structure):
    _fields_ = _fields(c_uint32, "id")


class Span(Structure):
    _fields_ = [*_fields(c_uint64, "id parent start_ns"), ("opaque", c_uint64 * 2)]


class Context(Structure):
    _fields_ = _fields(c_uint64, "span path")


class Entry(Structure):
    _fields_ = [("opaque", c_uint64 * 2)]


class Label(Structure):
    _fields_ = _fields(c_char_p, "key value")


class Value(Structure):
    _fields_ = [("key", c_char_p), ("value", c_uint64)]


class Options(Structure):
    _fields_ = [
        ("size", c_size_t), *_fields(c_char_p, "directory job"), ("keep", c_int),
        ("group_readable", c_bool),
        *_fields(c_uint64, "segment_bytes max_metrics max_threads launch_ring_bytes "
                           "record_ring_bytes max_span_depth max_storages max_rows")]


class MetricOptions(Structure):
    _fields_ = [
        ("size", c_size_t), *_fields(c_char_p, "unit help"), ("labels", POINTER(Label)),
        ("label_count", c_size_t), *_fields(c_bool, "higher_is_better saturating"),
        ("combine", c_int), ("by_span", c_bool)]


class Error(Structure):
    _fields_ = [("code", c_int), ("message", c_char * 1020)]


class Joined(Structure):
    _fields_ = [*_fields(c_uint64, "source renewal_ns"), ("clock_skew_ns", ctypes.c_int64),
                *_fields(c_uint64, "missing_ranks silent_ns"), ("run", c_uint32),
                ("stale", c_bool)]


class Failure(Structure):
    _fields_ = [*_fields(c_char_p, "exception site"), ("path", POINTER(c_char_p)),
                ("depth", c_size_t), ("time_ns", c_uint64)]


class Process(Structure):
    _fields_ = [
        *_fields(c_char_p, "id name job path host"), ("world_size", c_uint64), ("joined", Joined),
        ("pid", c_uint32), ("state", c_int),
        *_fields(c_uint64, "window_sequence start_ns start_unix_ns now_ns last_record_ns "
                           "used_bytes"), *_fields(c_bool, "memory_partial saved forked"),
        *_fields(c_uint64, "rank folded unlisted_spans"), ("failure", Failure)]


class Bucket(Structure):
    _fields_ = _fields(c_uint64, "lowest_ns highest_ns count")


class Row(Structure):
    _fields_ = [
        ("path", POINTER(c_char_p)), ("depth", c_size_t), ("shape", POINTER(Value)),
        ("shape_count", c_size_t), ("site", c_char_p), ("is_null", c_bool),
        *_fields(c_uint64, "value count timed_count total_ns")]


class Metric(Structure):
    _fields_ = [
        ("kind", c_int), ("name", c_char_p), ("labels", POINTER(Label)),
        ("label_count", c_size_t), *_fields(c_char_p, "precision unit help"),
        *_fields(c_bool, "higher_is_better saturating detached entered"), ("combine", c_int),
        *_fields(c_uint64, "value count timed_count total_ns"), ("level", c_double),
        ("buckets", POINTER(Bucket)), ("bucket_count", c_size_t), ("stated_ns", POINTER(c_uint64)),
        ("by_span", POINTER(Row)), ("by_span_count", c_size_t),
        ("by_shape", POINTER(Row)), ("by_shape_count", c_size_t),
        ("by_site", POINTER(Row)), ("by_site_count", c_size_t)]


class LaunchRecord(Structure):
    _fields_ = [
        *_fields(c_char_p, "kernel precision"), *_fields(c_uint64, "time_ns duration_ns"),
        *_fields(c_uint32, "pid tid"), *_fields(c_uint64, "device stream"),
        ("shape", POINTER(Value)), ("shape_count", c_size_t),
        ("tuning", POINTER(Value)), ("tuning_count", c_size_t)]


class OpenSpan(Structure):
    _fields_ = [
        *_fields(c_char_p, "name process_id"), *_fields(c_uint32, "pid tid depth"), ("kind", c_int),
        *_fields(c_uint64, "id start_ns elapsed_ns parent"), ("path", POINTER(c_char_p)),
        ("path_depth", c_size_t), ("site", c_char_p), *_fields(c_bool, "detached is_async")]


class ErrorCount(Structure):
    _fields_ = [("cause", c_char_p), ("count", c_uint64)]


class Cause(Structure):
    _fields_ = _fields(c_char_p, "name advice")


class Summary(Structure):
    _fields_ = [
        ("window", c_char_p),
        *_fields(c_uint64, "duration_ns dropped_launches dropped_submissions dropped_samples"),
        *_fields(c_size_t, "process_count metric_count launch_count submission_count "
                           "open_span_count thread_count error_count"),
        ("dropped_processes", c_uint64), *_fields(c_size_t, "incomplete_count op_count"),
        ("benchmark", c_char_p), ("iterations", c_uint64), ("context_count", c_size_t),
        *_fields(c_uint64, "wall_ns cpu_ns peak_memory_bytes folded_processes")]


_REGISTER = (Handle, c_char_p, POINTER(MetricOptions))
_ERROR = POINTER(Error)
# Each function's result, then its parameters.
PRODUCER_CALLS: dict[str, tuple[Any, ...]] = {
    "telem_init": (c_int, c_char_p, POINTER(Options)),
    "telem_set_rank": (c_int, c_uint64, c_uint64),
    "telem_status": (c_int,),
    "telem_counter_register": _REGISTER,
    "telem_gauge_register": _REGISTER,
    "telem_timer_register": _REGISTER,
    "telem_context_current": (Context,),
    "telem_context_lend": (c_size_t, POINTER(Loan), c_size_t),
    "telem_context_borrow": (Entry, Loan),
    "telem_context_inherit": (None, POINTER(Loan)),
    "telem_context_leave": (None, Entry),
}
RECORDING_CALLS: dict[str, tuple[Any, ...]] = {
    "telem_counter_add": (None, Handle, c_uint64),
    "telem_gauge_set": (None, Handle, c_double),
    "telem_gauge_add": (None, Handle, c_double),
    "telem_timer_record": (None, Handle, c_uint64),
    "telem_span_begin_as": (Span, Handle, c_uint),
    "telem_span_elapsed_ns": (c_uint64, POINTER(Span)),
    "telem_span_context": (Context, POINTER(Span)),
    "telem_context_current": (Context,),
    "telem_context_enter": (Entry, Context),
    "telem_context_leave": (None, Entry),
    "telem_span_cancel": (None, POINTER(Span)),
    "telem_span_locate": (None, POINTER(Span)),
    "telem_span_end": (c_bool, POINTER(Span)),
}
READER_CALLS: dict[str, tuple[Any, ...]] = {
    "telem_reader_attach": (c_void_p, c_char_p, c_char_p, c_uint, _ERROR),
    "telem_reader_attach_self": (c_void_p, _ERROR),
    "telem_reader_close": (None, c_void_p),
    "telem_reader_refresh": (c_int, c_void_p, _ERROR),
    "telem_reader_save": (c_int, c_void_p, c_int, _ERROR),
    "telem_reader_reset": (c_int, c_void_p, c_char_p, _ERROR),
    "telem_reader_select_rank": (c_int, c_void_p, c_uint64),
    "telem_state_name": (c_char_p, c_int),
    "telem_snapshot_take": (c_void_p, c_void_p, c_char_p, c_uint, _ERROR),
    "telem_snapshot_commit": (c_int, c_void_p, _ERROR),
    "telem_snapshot_diff": (c_void_p, c_void_p, c_void_p, _ERROR),
    "telem_snapshot_free": (None, c_void_p),
    "telem_snapshot_summary": (POINTER(Summary), c_void_p),
    "telem_snapshot_process": (POINTER(Process), c_void_p, c_size_t),
    "telem_snapshot_metric": (POINTER(Metric), c_void_p, c_size_t),
    "telem_snapshot_op": (POINTER(Metric), c_void_p, c_size_t),
    "telem_snapshot_incomplete": (POINTER(Cause), c_void_p, c_size_t),
    "telem_snapshot_context": (POINTER(Label), c_void_p, c_size_t),
    "telem_snapshot_describe": (c_int, c_void_p, c_char_p, c_uint64, POINTER(Label), c_size_t),
    "telem_snapshot_describe_host": (c_int, c_void_p),
    "telem_snapshot_launch": (POINTER(LaunchRecord), c_void_p, c_size_t),
    "telem_snapshot_open_span": (POINTER(OpenSpan), c_void_p, c_size_t),
    "telem_snapshot_error": (POINTER(ErrorCount), c_void_p, c_size_t),
    "telem_metric_percentile": (c_uint64, POINTER(Metric), c_double),
    "telem_snapshot_to_json": (c_void_p, c_void_p, _ERROR),
    "telem_snapshot_from_json": (c_void_p, c_char_p, c_size_t, c_void_p, _ERROR),
}


def declare(library: ctypes.CDLL, prototypes: dict[str, tuple[Any, ...]]) -> ctypes.CDLL:
    for name, (result, *parameters) in prototypes.items():
        function = getattr(library, name)
        function.restype = result
        function.argtypes = parameters
    return library


def producer() -> ctypes.CDLL | None:
    """None if the library is missing and the program was told not to record."""
    try:
        # PyDLL keeps the interpreter's lock: giving it up would cost more than these calls do.
        library = load("libtelemetry.so.2", ctypes.PyDLL)
    except OSError:
        if os.environ.get("TELEM_OFF", "").lower() in ("1", "true", "yes", "on"):
            return None
        raise
    return declare(library, PRODUCER_CALLS)


@functools.cache
def reader() -> ctypes.CDLL:
    return declare(load("libtelemetry-reader.so.2", ctypes.CDLL), READER_CALLS)


@functools.cache
def libc() -> ctypes.CDLL:
    return declare(ctypes.CDLL(None), {"free": (None, c_void_p)})
