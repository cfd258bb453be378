"""A reader of segments that knows only docs/format.md and the headers that it names.

Keep it so: what it needs and those do not say belongs there.
"""

import fcntl
import mmap
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Optional

UNKNOWN = 2**64 - 1
LOW_HALF = 2**32 - 1
COUNTER, GAUGE, TIMER, KERNEL, OP = range(5)
ROW_CELL, PART_CELL = 2**31, 2**30
LAUNCH, SPAN, MARK, SUBMISSION, THREAD = 1, 2, 3, 4, 12
LAUNCH_RING, RECORD_RING = 64, 128
KEYS = """label inputs output shape dtype device input_dense_bytes output_dense_bytes tensor_id
    requires_grad category dense_bytes storage_id op_name bytes counted live_bytes device_live_bytes
    stream clock backend device_start_ns device_duration_ns used_bytes free_bytes reserved_bytes
    capacity_bytes""".split()

ERRORS = """bad_argument bad_setting name_too_long kind_conflict too_many_keys too_many_metrics
    too_many_threads no_space segment_full no_memory wrong_value_count record_too_long span_too_deep
    span_wrong_thread too_many_storages thread_ended span_not_open not_permitted no_ring
    negative_duration reentered too_many_open_spans""".split()


def known(word: int) -> Optional[int]:
    return None if word == UNKNOWN else word


def pack(words: list[int]) -> bytes:
    return struct.pack(f"={len(words)}Q", *words)


def decode(text: bytes) -> str:
    return text.decode(errors="backslashreplace")


@dataclass
class Metric:
    value: int
    kind: int
    flags: int
    combine: int
    shape_count: int
    name: Optional[str]
    unit: Optional[str]
    help: Optional[str]
    precision: Optional[str]
    keys: list[Any]
    labels: dict[Any, Any]


@dataclass
class Row:
    metric: int
    by_shape: bool
    key: Optional[tuple[Any, ...]]  # the names of its path, or its shape's values; None if null


@dataclass
class Record:
    trailer: int
    body: list[int]

    def __post_init__(self) -> None:
        self.type = self.trailer >> 16 & 255
        self.flags = self.trailer >> 24 & 255
        self.subject = self.trailer >> 32


class Segment:
    """Addresses are in bytes from the start of the segment."""

    def __init__(self, memory: memoryview, locked: bool):
        self.bytes, self.halves, self.words = memory, memory.cast("I"), memory.cast("Q")
        assert memory[:8] == b"TELEMSEG" and self.half(8) in (1, 2, 3)
        self.pid, self.id = self.half(12), f"{self.word(16):016x}"
        self.start_ns, self.start_unix_ns, self.exit_ns = map(self.word, (40, 48, 56))
        self.saved_ns, self.saved, self.flags = self.word(104), self.half(112), self.half(116)
        self.name, self.job = self.string(self.half(120)), self.string(self.half(124))
        self.rank = self.word(144) - 1 if self.word(144) else None
        if self.saved:
            self.state = ("running", "exited", "dead")[self.saved - 1]
        else:
            self.state = "exited" if self.exit_ns else "running" if locked else "dead"

    @property
    def used(self) -> int:
        return self.words[4]

    def word(self, address: int) -> int:
        assert address % 8 == 0 and address + 8 <= self.used
        return self.words[address // 8]

    def half(self, address: int) -> int:
        assert address % 4 == 0 and address + 4 <= self.used
        return self.halves[address // 4]

    def text(self, address: int, length: int) -> bytes:
        assert address + length <= self.used
        return bytes(self.bytes[address:address + length])

    def string(self, ref: int) -> Optional[str]:
        return decode(self.text(8 * ref + 4, self.half(8 * ref))) if ref else None

    def chain(self, head: int, next_offset: int = 0) -> Iterator[int]:
        ref = self.half(head)
        while ref:
            yield 8 * ref
            ref, holder = self.half(8 * ref + next_offset), ref
            assert ref < holder

    def pair(self, address: int) -> tuple[int, int]:
        while True:
            first = self.word(address)
            if first < 2**62:
                total = self.word(address + 8 + 8 * (first % 4))
                if self.word(address) - first < 3:
                    return first, total
                continue
            place = address + 8 + 16 * (first >> 47 & 1)
            count, recent, total = map(self.word, (place, address, place + 8))
            if recent >> 47 & 1 == first >> 47 & 1 and self.word(place) == count:
                return count + (recent >> 48) - 0x4000, (total + recent % 2**47) % 2**64

    def errors(self) -> list[int]:
        return [self.word(256 + 8 * slot) for slot in range(32)]

    def sessions(self) -> dict[int, tuple[int, Optional[str], int]]:
        """By number: the number to show, the label and the start."""
        return {self.half(at + 4): (self.half(at + 4) - self.half(140) + 1,
                                    self.string(self.half(at + 8)), self.word(at + 16))
                for at in self.chain(136)}

    def metrics(self) -> dict[int, Metric]:
        metrics = {}
        for at in self.chain(128, next_offset=8):
            kind, flags, combine, shape_count = self.text(at + 16, 4)
            count, kernel_labels = struct.unpack("=HH", self.text(at + 20, 4))
            name, unit, help_text, precision, *strings = (
                self.string(self.half(at + 24 + 4 * i))
                for i in range(4 + count + 2 * kernel_labels))
            keys = strings[:count] if kind >= KERNEL else []
            labels = dict(zip(strings[len(keys)::2], strings[len(keys) + 1::2]))
            metrics[self.half(at + 12)] = Metric(self.word(at), kind, flags, combine, shape_count,
                                                 name, unit, help_text, precision, keys, labels)
        return metrics

    def rows(self) -> dict[int, Row]:
        rows: dict[int, Row] = {}
        addresses = list(self.chain(152))
        metrics = self.metrics()
        for at in reversed(addresses):
            by_shape, is_null, shape_count = self.text(at + 16, 3)
            key: tuple[Any, ...] = tuple(self.word(at + 24 + 8 * i) for i in range(shape_count))
            if span := rows.get(self.half(at + 12)):
                key = (*(span.key or ()), metrics[span.metric].name)
            rows[self.half(at + 4)] = Row(self.half(at + 8), by_shape == 1,
                                          None if is_null else key)
        return rows

    def lanes(self) -> list[int]:
        return list(self.chain(132))

    def owner(self, lane: int) -> tuple[int, str]:
        comm = decode(self.text(lane + 16, 16).partition(b"\0")[0])
        return self.half(lane + 8), self.string(self.half(lane + 12)) or comm

    def cells(self, metric_id: int) -> list[int]:
        return [cell for lane in self.lanes() for cell in self.chain(lane + 4)
                if self.half(cell + 4) == metric_id]

    def parts(self, metric_id: int, kind: int) -> list[tuple[int, int]]:
        """Each with the id of its row."""
        return [(cell, self.half(cell + (16 if kind == COUNTER else 56)))
                for cell in self.cells(PART_CELL | metric_id)]

    def buckets(self, cell: int) -> Iterator[tuple[int, int, int]]:
        """The lowest value, highest value and count of each that is not empty."""
        owed = self.word(cell + 56)
        for row in range(61):
            ref, width = self.half(cell + 64 + 4 * row), 2**max(row - 1, 0)
            for i in range(16 if ref else 0):
                count = self.word(8 * (ref + i))
                count += owed == (count & LOW_HALF) << 32 | ref + i
                lowest = (16 + i) * width if row else i
                if count:
                    yield lowest, lowest + width - 1, count

    def open_spans(self, lane: int) -> Iterator[tuple[int, int, Record, Any]]:
        """The id, start, trailer and label of each, outermost first. An entry's label is a span."""
        stack = 8 * self.half(lane + 32)
        depth, padding = struct.unpack("=HH", self.text(lane + 36, 4))
        for slot in range(depth if stack else 0):
            at = stack + 8 * (4 + padding) * slot
            span_id, start_ns, trailer, place = (self.word(at + 8 * i) for i in range(4))
            record = Record(trailer, [])
            label: Any = None if record.type else place
            if span_id and record.type == MARK and place & LOW_HALF:
                first = self.half(lane + 40) + (place >> 32)
                label = decode(self.text(8 * first, place & LOW_HALF))
            if span_id and self.word(at) == span_id:
                yield span_id, start_ns, record, label

    def detached_spans(self) -> Iterator[tuple[int, int, Record, int, int, int]]:
        """The id, start, trailer, parent, thread and path of each."""
        for block in self.chain(160):
            for at in range(block + 64, block + 64 + 64 * self.half(block + 4), 64):
                span_id, start_ns, trailer, parent = (self.word(at + 8 * i) for i in range(4))
                tid, path = self.half(at + 32), self.half(at + 36)
                if span_id and self.word(at) == span_id:
                    yield span_id, start_ns, Record(trailer, []), parent, tid, path

    def ring(self, at: int) -> tuple[list[Record], int]:
        """The records that it holds, oldest first, and how many it has lost."""
        place = self.word(at + 40)
        words, capacity = struct.unpack("=II", pack([place]))
        longest = min(self.half(at + 48), capacity // 2)
        count, head = self.pair(at)
        # One copy of it all, since Python would be overtaken while it walks.
        copy = memoryview(self.text(8 * words, 8 * (capacity + longest))).cast("Q")
        later_head = self.pair(at)[1]
        if self.word(at + 40) != place:
            return self.ring(at)
        kept: list[Record] = []
        end = head
        while words and end and len(kept) < count:
            trailer = copy[(end - 1) % capacity]
            length = trailer & 0xffff
            end -= length
            if not 0 < length <= longest or end < 0 or later_head - end > capacity - longest:
                break
            kept.append(Record(trailer, list(copy[end % capacity:][:length - 1])))
        return kept[::-1], count - len(kept)

    def fields(self, words: list[int]) -> dict[Any, Any]:
        fields = {}
        while words:
            count, form, key = words[0] & 0xffffff, words[0] >> 24 & 255, words[0] >> 32
            length = count if form == 5 else (count + 7) // 8 if form in (4, 6) else 1
            data, words = words[1:1 + length], words[1 + length:]
            value: Any
            if form in (4, 6):
                texts = [decode(text) for text in pack(data)[:count].split(b"\0")[:-1]]
                value = texts[0] if form == 4 else texts
            elif form in (5, 7):
                value = data if form == 5 else self.string(data[0])
            else:
                value = struct.unpack_from("Qqd?"[form], pack(data))[0]
            fields[self.string(key) if key >= 64 else KEYS[key - 1]] = value
        return fields


def open_segments(path: Path) -> list[Segment]:
    """One segment, or all those of a saved copy."""
    flock = struct.Struct("hhqqi4x")
    with open(path, "rb") as file:
        lock = fcntl.fcntl(file, fcntl.F_OFD_GETLK, flock.pack(fcntl.F_RDLCK, 0, 0, 0, 0))
        memory = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    segments = []
    while memory:
        segments.append(Segment(memory, flock.unpack(lock)[0] == fcntl.F_WRLCK))
        memory = memory[segments[-1].used if segments[-1].saved else len(memory):]
    return segments
