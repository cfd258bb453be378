//! The reader library's headers. Structs that only the library makes may be longer than these.

use std::os::raw::{c_char, c_int, c_uint, c_void};

use super::Bucket;
pub use crate::ffi::{Label, Text};
use crate::library::c_functions;

pub type Reader = c_void;
pub type Snapshot = c_void;

pub const TAKE_FOR_RESET: c_uint = 1;

#[repr(C)]
pub struct Error {
    pub code: c_int,
    pub message: [c_char; 1020],
}

#[repr(C)]
pub struct Value {
    pub key: Text,
    pub value: u64,
}

#[repr(C)]
pub struct Joined {
    source: u64,
    renewal_ns: u64,
    clock_skew_ns: i64,
    missing_ranks: u64,
    silent_ns: u64,
    pub run: u32,
    pub stale: bool,
}

#[repr(C)]
pub struct Failure {
    pub exception: Text,
    pub site: Text,
    pub path: *const Text,
    pub depth: usize,
    time_ns: u64,
}

#[repr(C)]
pub struct Process {
    pub id: Text,
    pub name: Text,
    pub job: Text,
    path: Text,
    pub host: Text,
    pub world_size: u64,
    pub joined: Joined,
    pub pid: u32,
    pub state: c_int,
    window_sequence: u64,
    start_ns: u64,
    start_unix_ns: u64,
    now_ns: u64,
    last_record_ns: u64,
    used_bytes: u64,
    memory_partial: bool,
    saved: bool,
    forked: bool,
    pub rank: u64,
    pub folded: u64,
    unlisted_spans: u64,
    pub failure: Failure,
}

#[repr(C)]
pub struct Row {
    pub path: *const Text,
    pub depth: usize,
    pub shape: *const Value,
    pub shape_count: usize,
    pub site: Text,
    pub is_null: bool,
    pub value: u64,
    pub count: u64,
    pub timed_count: u64,
    pub total_ns: u64,
}

#[repr(C)]
pub struct Metric {
    pub kind: c_int,
    pub name: Text,
    pub labels: *const Label,
    pub label_count: usize,
    pub precision: Text,
    pub unit: Text,
    pub help: Text,
    higher_is_better: bool,
    saturating: bool,
    detached: bool,
    entered: bool,
    combine: c_int,
    pub value: u64,
    pub count: u64,
    pub timed_count: u64,
    pub total_ns: u64,
    pub level: f64,
    pub buckets: *const Bucket,
    pub bucket_count: usize,
    stated_ns: *const u64,
    pub by_span: *const Row,
    pub by_span_count: usize,
    pub by_shape: *const Row,
    pub by_shape_count: usize,
    pub by_site: *const Row,
    pub by_site_count: usize,
}

impl Default for Metric {
    fn default() -> Self {
        // SAFETY: each field is a number, a flag or a raw pointer.
        unsafe { std::mem::zeroed() }
    }
}

#[repr(C)]
pub struct Launch {
    pub kernel: Text,
    pub precision: Text,
    pub time_ns: u64,
    pub duration_ns: u64,
    pub pid: u32,
    pub tid: u32,
    pub device: u64,
    pub stream: u64,
    pub shape: *const Value,
    pub shape_count: usize,
    pub tuning: *const Value,
    pub tuning_count: usize,
    pub labels: *const Label,
    pub label_count: usize,
}

#[repr(C)]
pub struct Submission {
    pub labels: *const Label,
    pub label_count: usize,
    pub time_ns: u64,
    pub pid: u32,
    pub tid: u32,
    pub ranges: *const crate::Range,
    pub range_count: usize,
    process_id: Text,
}

#[repr(C)]
pub struct OpenSpan {
    pub name: Text,
    pub process_id: Text,
    pub pid: u32,
    pub tid: u32,
    pub depth: u32,
    kind: c_int,
    pub id: u64,
    start_ns: u64,
    pub elapsed_ns: u64,
    parent: u64,
    pub path: *const Text,
    pub path_depth: usize,
    pub site: Text,
    pub detached: bool,
    is_async: bool,
}

#[repr(C)]
pub struct ErrorCount {
    pub cause: Text,
    pub count: u64,
}

#[repr(C)]
pub struct Cause {
    pub name: Text,
    pub advice: Text,
}

#[repr(C)]
pub struct Summary {
    window: Text,
    pub duration_ns: u64,
}

c_functions! {
    in "libtelemetry-reader.so.2";

    pub fn telem_reader_attach(
        directory: Text,
        target: Text,
        flags: c_uint,
        error: &mut Error,
    ) -> *mut Reader;
    pub fn telem_reader_attach_self(error: &mut Error) -> *mut Reader;
    pub fn telem_reader_select_rank(reader: *mut Reader, rank: u64) -> c_int;
    pub fn telem_reader_refresh(reader: *mut Reader, error: &mut Error) -> c_int;
    pub fn telem_reader_is_running(reader: *const Reader) -> bool;
    pub fn telem_reader_reset(reader: *mut Reader, window: Text, error: &mut Error) -> c_int;
    pub fn telem_reader_save(reader: *mut Reader, fd: c_int, error: &mut Error) -> c_int;
    pub fn telem_reader_close(reader: *mut Reader);

    pub fn telem_snapshot_take(
        reader: *mut Reader,
        window: Text,
        flags: c_uint,
        error: &mut Error,
    ) -> *mut Snapshot;
    pub fn telem_snapshot_commit(snapshot: *mut Snapshot, error: &mut Error) -> c_int;
    pub fn telem_snapshot_diff(
        later: *const Snapshot,
        earlier: *const Snapshot,
        error: &mut Error,
    ) -> *mut Snapshot;
    pub fn telem_snapshot_describe(
        snapshot: *mut Snapshot,
        benchmark: Text,
        iterations: u64,
        context: *const Label,
        count: usize,
    ) -> c_int;
    pub fn telem_snapshot_describe_host(snapshot: *mut Snapshot) -> c_int;
    pub fn telem_snapshot_to_json(snapshot: *const Snapshot, error: &mut Error) -> *mut c_char;
    pub fn telem_snapshot_from_json(
        text: Text,
        length: usize,
        consumed: *mut usize,
        error: &mut Error,
    ) -> *mut Snapshot;
    pub fn telem_snapshot_free(snapshot: *mut Snapshot);

    pub fn telem_snapshot_summary(snapshot: *const Snapshot) -> *const Summary;
    pub fn telem_snapshot_process(snapshot: *const Snapshot, index: usize) -> *const Process;
    pub fn telem_snapshot_metric(snapshot: *const Snapshot, index: usize) -> *const Metric;
    pub fn telem_snapshot_op(snapshot: *const Snapshot, index: usize) -> *const Metric;
    pub fn telem_snapshot_launch(snapshot: *const Snapshot, index: usize) -> *const Launch;
    pub fn telem_snapshot_submission(snapshot: *const Snapshot, index: usize) -> *const Submission;
    pub fn telem_snapshot_open_span(snapshot: *const Snapshot, index: usize) -> *const OpenSpan;
    pub fn telem_snapshot_error(snapshot: *const Snapshot, index: usize) -> *const ErrorCount;
    pub fn telem_snapshot_incomplete(snapshot: *const Snapshot, index: usize) -> *const Cause;
    pub fn telem_snapshot_lookup(snapshot: *const Snapshot, key: &Metric) -> *const Metric;
    pub fn telem_metric_percentile(metric: &Metric, percent: f64) -> u64;
}
