"""What the independent reader finds in a segment, under the keys of snapshot JSON and traces."""

import struct
from collections import Counter
from typing import Any, Iterator, Optional

from independent_reader import (COUNTER, GAUGE, KERNEL, LAUNCH, LAUNCH_RING, LOW_HALF, MARK,
                                RECORD_RING, ROW_CELL, SPAN, SUBMISSION, THREAD, TIMER, UNKNOWN,
                                Metric, Record, Segment, known, pack)

Json = dict[str, Any]

SPAN_KINDS = ("function", "op", "module")
TYPES = (None, "launch", "span", "mark", "submission", "op", "tensor", "alloc", "free",
         "device_interval", "device_memory", "custom", None, "stream_event")


def timing(segment: Segment, cells: list[int], parts: list[int]) -> Json:
    pairs = [segment.pair(cell + 8) for cell in cells + parts]
    buckets: Counter[tuple[int, int]] = Counter()
    for cell in cells:
        for lowest, highest, count in segment.buckets(cell):
            buckets[lowest, highest] += count
    return {"count": sum(count for count, _ in pairs),
            "total_ns": sum(total for _, total in pairs) % 2**64,
            "buckets": [[*ends, count] for ends, count in sorted(buckets.items())]}


def row_figures(segment: Segment, kind: int, cells: list[int]) -> Json:
    if kind == COUNTER:
        return {"value": sum(segment.word(cell + 8) for cell in cells)}
    count, total = map(sum, zip((0, 0), *(segment.pair(cell + 8) for cell in cells)))
    if kind == TIMER:
        return {"count": count, "total_ns": total}
    return {"count": count + sum(segment.word(cell + 48) for cell in cells), "timed_count": count,
            "total_ns": total}


def breakdowns(segment: Segment, metrics: dict[int, Metric]) -> Json:
    """Of descriptors that are summed into one metric."""
    first = next(iter(metrics.values()))
    lists: Json = {}
    for name, key_name, flag in ("by_span", "path", 4), ("by_shape", "shape", 8):
        cells: dict[Any, list[int]] = {}
        for row_id, row in segment.rows().items():
            if row.metric in metrics and row.by_shape == (name == "by_shape"):
                named = row.key and row.by_shape and tuple(zip(metrics[row.metric].keys, row.key))
                parts = [part for part, of in segment.parts(row.metric, first.kind) if of == row_id]
                cells.setdefault(named or row.key, []).extend(
                    segment.cells(ROW_CELL | row_id) + parts)
        if first.flags & flag:
            lists[name] = [
                {key_name: key and [{"key": k, "value": v} for k, v in key] if flag == 8 else key}
                | gained for key in sorted(cells, key=lambda key: (key is None, key))
                if any((gained := row_figures(segment, first.kind, cells[key])).values())]
    return lists


def figures(segment: Segment) -> dict[str, list[Json]]:
    lists: dict[str, list[Json]] = {
        name: [] for name in ("counters", "gauges", "timers", "kernels", "ops")}
    summed: dict[Any, dict[int, Metric]] = {}
    for metric_id, metric in segment.metrics().items():
        identity = metric.kind, metric.name, metric.precision, *metric.labels.items()
        summed.setdefault(identity, {})[metric_id] = metric
    for metrics in summed.values():
        metric = next(iter(metrics.values()))
        cells = [cell for metric_id in metrics for cell in segment.cells(metric_id)]
        parts = [part for metric_id in metrics for part, _ in segment.parts(metric_id, metric.kind)]
        entry = {"name": metric.name, "labels": metric.labels} | breakdowns(segment, metrics)
        if metric.kind >= KERNEL:
            entry |= timing(segment, cells, parts) | {"precision": metric.precision}
            entry |= row_figures(segment, metric.kind, cells + parts)
        else:
            entry |= {"unit": metric.unit, "help": metric.help,
                      "better": "higher" if metric.flags & 1 else "lower"}
        if metric.kind == COUNTER:
            total = metric.value + sum(segment.word(cell + 8) for cell in cells + parts)
            entry |= {"saturating": bool(metric.flags & 2),
                      "value": min(total, UNKNOWN) if metric.flags & 2 else total % 2**64}
        elif metric.kind == GAUGE:
            entry |= {"value": struct.unpack("d", pack([metric.value]))[0],
                      "combine": ("sum", "max", "min")[metric.combine]}
        elif metric.kind == TIMER:
            entry |= timing(segment, cells, parts)
            entry |= {"detached": True} if metric.flags & 16 else {}
            entry |= {"entered": True} if metric.flags & 32 else {}
        list(lists.values())[metric.kind].append(entry)
    return lists


def path_inside(segment: Segment, row_id: int) -> Optional[list[str]]:
    if row := segment.rows().get(row_id):
        return [*(row.key or ()), segment.metrics()[row.metric].name or ""]
    return None if row_id else []


def stacked_spans(segment: Segment, lane: int) -> Iterator[Json]:
    metrics = segment.metrics()
    path: Optional[list[Any]] = []
    depth, parent = 0, 0
    for span_id, start_ns, record, label in segment.open_spans(lane):
        if not record.type:
            path, parent = path_inside(segment, record.subject), label
            continue
        name = label if record.type == MARK else metrics[record.subject].name
        if record.type == SPAN and path is not None:
            path = [*path, name]
        yield {"name": name, "tid": segment.owner(lane)[0], "depth": depth, "id": span_id,
               "kind": SPAN_KINDS[record.flags & 3], "start_ns": start_ns, "path": path,
               "parent": parent or None, "detached": False, "async": False}
        depth, parent = depth + 1, span_id


def open_spans(segment: Segment) -> Iterator[Json]:
    metrics = segment.metrics()
    for lane in segment.lanes():
        yield from stacked_spans(segment, lane)
    for span_id, start_ns, record, parent, tid, row_id in segment.detached_spans():
        yield {"name": metrics[record.subject].name if record.subject else None, "tid": tid,
               "depth": 0, "id": span_id, "kind": SPAN_KINDS[record.flags & 3],
               "start_ns": start_ns, "parent": parent or None,
               "path": path_inside(segment, row_id) if row_id or not record.subject else None,
               "detached": True, "async": bool(record.flags & 32)}


def threads(segment: Segment) -> Iterator[Json]:
    metrics = segment.metrics()
    for lane in segment.lanes():
        tid, name = segment.owner(lane)
        kernel = segment.half(lane + 44)
        launches, _ = segment.ring(lane + LAUNCH_RING)
        if launches and not kernel:
            kernel = launches[-1].subject
        if tid:
            yield {"tid": tid, "name": name,
                   "last_kernel": metrics[kernel].name if kernel else None}


def launch(record: Record, kernel: Metric) -> Json:
    device, stream, *words = ([] if record.flags & 16 else [UNKNOWN] * 2) + record.body[4:]
    values = [{"key": key, "value": value} for key, value in zip(kernel.keys, words)]
    return {"name": kernel.name, "precision": kernel.precision, "device": known(device),
            "stream": known(stream), "shape": values[:kernel.shape_count],
            "tuning": values[kernel.shape_count:], "duration_ns": known(record.body[3])}


def details(segment: Segment, record: Record, metrics: dict[int, Metric]) -> Json:
    if record.type == LAUNCH:
        return launch(record, metrics[record.subject]) | {"labels": metrics[record.subject].labels}
    if record.type == SUBMISSION:
        ranges = zip(record.body[7::2], record.body[8::2])
        return {"labels": metrics[record.subject].labels,
                "ranges": [{"offset": offset, "bytes": size} for offset, size in ranges]}
    fields, duration = segment.fields(record.body[5:]), {"duration_ns": known(record.body[3])}
    span = duration | {"id": record.body[4] or None, "detached": bool(record.flags & 4),
                       "kind": SPAN_KINDS[record.flags & 3] if record.body[4] else None}
    if record.type == SPAN:
        timer = metrics[record.subject]
        return span | {"name": timer.name, "labels": timer.labels}
    if record.type == MARK:
        return span | {"name": fields.get("label")}
    if TYPES[record.type] == "op":
        return duration | {"name": segment.string(record.subject), "fields": fields}
    if TYPES[record.type] == "custom":
        return span | {"name": segment.string(record.subject), "fields": fields,
                       "changed": bool(record.flags & 8)}
    if TYPES[record.type] == "stream_event":
        return duration | {"name": fields["label"]} | {
            key: fields.get(key) for key in ("device", "stream", "bytes")}
    return {"fields": fields}


def join_pieces(records: list[Record]) -> tuple[list[Record], int]:
    """Makes each submission one record; also counts the pieces of those that are not whole."""
    joined, broken = [], 0
    pieces: list[Record] = []
    for record in records:
        if record.type != SUBMISSION:
            joined.append(record)
        elif record.body[6] and not pieces:
            broken += 1
        else:
            pieces.append(record)
            ranges = [word for piece in pieces for word in piece.body[7:]]
            if len(ranges) == 2 * record.body[5]:
                joined.append(Record(record.trailer, pieces[0].body[:7] + ranges))
                pieces = []
    return joined, broken


def timeline(segment: Segment) -> tuple[list[Json], Counter[str]]:
    """The records of all rings, and how many records each sort of ring has lost."""
    records: list[Record] = []
    lost: Counter[str] = Counter()
    for lane in segment.lanes():
        for name, offset in ("launches", LAUNCH_RING), ("records", RECORD_RING):
            kept, overwritten = segment.ring(lane + offset)
            whole, _ = join_pieces(kept)
            records += whole
            written = len(kept) + overwritten - segment.half(lane + offset + 52)
            lost[name] += written - sum(record.type != THREAD for record in whole)
    names = dict(map(segment.owner, segment.lanes()))
    names |= {record.body[1] >> 32: segment.fields(record.body[5:])["label"]
              for record in sorted(records, key=lambda record: record.body[0])
              if record.type == THREAD}
    names.update(segment.owner(lane) for lane in segment.lanes() if segment.half(lane + 12))
    metrics, sessions, lines = segment.metrics(), segment.sessions(), []
    for record in records:
        if record.type != THREAD:
            time_ns, tid = record.body[0], record.body[1] >> 32
            session, label, start_ns = sessions[record.body[1] & LOW_HALF]
            lines.append(details(segment, record, metrics) | {
                "type": TYPES[record.type], "process": segment.id, "pid": segment.pid, "tid": tid,
                "thread": names.get(tid), "time_ns": time_ns, "parent": record.body[2] or None,
                "session": session, "session_label": label, "session_ns": time_ns - start_ns})
    return lines, lost
