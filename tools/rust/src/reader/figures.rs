//! Copies of a snapshot's items. Bytes of a name that are not UTF-8 become U+FFFD.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::slice;
use std::time::Duration;

use super::ffi;
use crate::text::known;
use crate::Range;

/// What a [`Metric`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// It has a `value`.
    Counter,
    /// It has a `level`.
    Gauge,
    /// It has a `count`, a `total` and percentiles.
    Timer,
    /// The same, of launches.
    Kernel,
    /// The same, of ops.
    Op,
}

/// The samples of a timer, kernel or op that lie within two durations.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Bucket {
    pub lowest_ns: u64,
    pub highest_ns: u64,
    pub count: u64,
}

/// One metric's figures in a window.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Metric {
    /// This says which of the figures below it has.
    pub kind: Kind,
    /// As it was registered.
    pub name: String,
    /// As it was registered.
    pub labels: BTreeMap<String, String>,
    /// Of a kernel or op.
    pub precision: Option<String>,
    /// As it was registered.
    pub unit: Option<String>,
    /// As it was registered.
    pub help: Option<String>,
    /// Of a counter.
    pub value: u64,
    /// Of a gauge.
    pub level: f64,
    /// Samples or launches.
    pub count: u64,
    /// Those that had a duration.
    pub timed_count: u64,
    /// Of those durations.
    pub total: Duration,
    /// Those that are not empty, ascending.
    pub buckets: Vec<Bucket>,
    /// By the timers of the open spans, outermost first. `None` if it keeps no such rows.
    pub by_span: Option<Vec<Row<Vec<String>>>>,
    /// By shape values. `None` if it keeps no such rows.
    pub by_shape: Option<Vec<Row<Values>>>,
    /// By site, and the path of spans there. `None` if it keeps no such rows.
    pub by_site: Option<Vec<Row<Vec<String>>>>,
}

/// The shape or tuning values of a launch, with their keys.
pub type Values = Vec<(String, u64)>;

/// The part of a metric's figures that lay inside one path of spans, or had one shape.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row<Key> {
    /// The path or shape. `None` for what is unknown, or past the limit of rows.
    pub key: Option<Key>,
    /// In a row by site, the line of Python, if it is known.
    pub site: Option<String>,
    /// Of a counter.
    pub value: u64,
    /// Samples or launches.
    pub count: u64,
    /// Those that had a duration.
    pub timed_count: u64,
    /// Of those durations.
    pub total: Duration,
}

impl Metric {
    /// The nearest-rank percentile, from 0 to 100, to within 3.2 %. `None` with no samples.
    pub fn percentile(&self, percent: f64) -> Option<Duration> {
        let mut metric = ffi::Metric::default();
        metric.buckets = self.buckets.as_ptr();
        metric.bucket_count = self.buckets.len();
        // SAFETY: it reads only the buckets.
        known(unsafe { ffi::telem_metric_percentile(&metric, percent) }).map(Duration::from_nanos)
    }
}

/// Why a figure may be too low.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cause {
    /// Such as `no_space`.
    pub name: String,
    /// What happened, and the way out.
    pub advice: String,
}

/// Whether a process still runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// It does.
    Running,
    /// It ended in order.
    Exited,
    /// No orderly exit was seen.
    Dead,
}

/// One process of a target.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Process {
    /// Of its segment. Unlike a PID, it never comes back.
    pub id: String,
    /// As [`init`](crate::init) gave it, or the program's.
    pub name: String,
    /// From `TELEM_JOB`.
    pub job: Option<String>,
    /// From its launcher's variables.
    pub rank: Option<u64>,
    /// The number of ranks in its job.
    pub world_size: Option<u64>,
    /// The machine that it ran on.
    pub host: Option<String>,
    /// Among saved copies: which run of the job it is of, from 1.
    pub run: Option<u32>,
    /// Its host has stopped renewing its copy, and has not ended.
    pub stale: bool,
    /// In its own namespace.
    pub pid: u32,
    /// When it was read.
    pub state: State,
    /// The exception that ended it.
    pub failure: Option<Failure>,
}

/// An exception of Python's: the name of its type, and where it was raised.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Failure {
    pub exception: String,
    pub path: Option<Vec<String>>,
    pub site: Option<String>,
}

/// One launch of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Launch {
    pub kernel: String,
    pub precision: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub shape: Values,
    pub tuning: Values,
    pub start_ns: u64,
    pub duration: Option<Duration>,
    pub device: Option<u64>,
    pub stream: Option<u64>,
    pub pid: u32,
    /// The thread that submitted it.
    pub tid: u32,
}

/// One call of [`Accel::submit`](crate::Accel::submit).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Submission {
    pub labels: BTreeMap<String, String>,
    pub ranges: Vec<Range>,
    pub time_ns: u64,
    pub pid: u32,
    pub tid: u32,
}

/// A span that had not ended when the snapshot was taken.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct OpenSpan {
    /// Its timer's, or a mark's label.
    pub name: Option<String>,
    /// The line of Python that began it.
    pub site: Option<String>,
    /// Among saved copies, whose hosts use the same PIDs.
    pub process_id: Option<String>,
    pub id: u64,
    pub depth: u32,
    /// The timers around it and its own, outermost first. `None` if that is unknown.
    pub path: Option<Vec<String>>,
    pub detached: bool,
    pub elapsed: Duration,
    pub pid: u32,
    pub tid: u32,
}

// Everything below needs pointers into a snapshot that is still whole.

pub(super) trait FromC: Sized {
    type C;

    /// `None` for a kind that is newer than this crate.
    unsafe fn from_c(item: &Self::C) -> Option<Self>;
}

pub(super) unsafe fn text(text: ffi::Text) -> Option<String> {
    (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
}

unsafe fn name(name: ffi::Text) -> String {
    text(name).unwrap_or_default()
}

unsafe fn items<'a, T>(first: *const T, count: usize) -> &'a [T] {
    match count {
        0 => &[],
        _ => slice::from_raw_parts(first, count),
    }
}

unsafe fn labels(first: *const ffi::Label, count: usize) -> BTreeMap<String, String> {
    let pair = |label: &ffi::Label| (name(label.key), name(label.value));
    items(first, count).iter().map(pair).collect()
}

unsafe fn values(first: *const ffi::Value, count: usize) -> Values {
    let pair = |value: &ffi::Value| (name(value.key), value.value);
    items(first, count).iter().map(pair).collect()
}

unsafe fn rows<Key>(
    first: *const ffi::Row,
    count: usize,
    key: impl Fn(&ffi::Row) -> Key,
) -> Option<Vec<Row<Key>>> {
    let copy = |row: &ffi::Row| Row {
        key: (!row.is_null).then(|| key(row)),
        site: text(row.site),
        value: row.value,
        count: row.count,
        timed_count: row.timed_count,
        total: Duration::from_nanos(row.total_ns),
    };
    (!first.is_null()).then(|| items(first, count).iter().map(copy).collect())
}

impl FromC for Metric {
    type C = ffi::Metric;

    unsafe fn from_c(metric: &ffi::Metric) -> Option<Self> {
        let kinds = [Kind::Counter, Kind::Gauge, Kind::Timer, Kind::Kernel, Kind::Op];
        Some(Self {
            kind: *kinds.get(metric.kind as usize)?,
            name: name(metric.name),
            labels: labels(metric.labels, metric.label_count),
            precision: text(metric.precision),
            unit: text(metric.unit),
            help: text(metric.help),
            value: metric.value,
            level: metric.level,
            count: metric.count,
            timed_count: metric.timed_count,
            total: Duration::from_nanos(metric.total_ns),
            buckets: items(metric.buckets, metric.bucket_count).to_vec(),
            by_span: rows(metric.by_span, metric.by_span_count, |row| {
                items(row.path, row.depth).iter().map(|&span| name(span)).collect()
            }),
            by_site: rows(metric.by_site, metric.by_site_count, |row| {
                items(row.path, row.depth).iter().map(|&span| name(span)).collect()
            }),
            by_shape: rows(metric.by_shape, metric.by_shape_count, |row| {
                values(row.shape, row.shape_count)
            }),
        })
    }
}

impl FromC for Cause {
    type C = ffi::Cause;

    unsafe fn from_c(cause: &ffi::Cause) -> Option<Self> {
        Some(Self { name: name(cause.name), advice: name(cause.advice) })
    }
}

impl FromC for (String, u64) {
    type C = ffi::ErrorCount;

    unsafe fn from_c(error: &ffi::ErrorCount) -> Option<Self> {
        Some((name(error.cause), error.count))
    }
}

impl FromC for Process {
    type C = ffi::Process;

    unsafe fn from_c(process: &ffi::Process) -> Option<Self> {
        let failure = &process.failure;
        let spans = items(failure.path, failure.depth).iter().map(|&span| name(span));
        Some(Self {
            failure: text(failure.exception).map(|exception| Failure {
                exception,
                path: (!failure.path.is_null()).then(|| spans.collect()),
                site: text(failure.site),
            }),
            id: name(process.id),
            name: name(process.name),
            job: text(process.job),
            rank: known(process.rank),
            world_size: known(process.world_size),
            host: text(process.host),
            run: (process.joined.run != 0).then_some(process.joined.run),
            stale: process.joined.stale,
            pid: process.pid,
            state: *[State::Running, State::Exited, State::Dead].get(process.state as usize)?,
        })
    }
}

impl FromC for Launch {
    type C = ffi::Launch;

    unsafe fn from_c(launch: &ffi::Launch) -> Option<Self> {
        Some(Self {
            kernel: name(launch.kernel),
            precision: text(launch.precision),
            labels: labels(launch.labels, launch.label_count),
            shape: values(launch.shape, launch.shape_count),
            tuning: values(launch.tuning, launch.tuning_count),
            start_ns: launch.time_ns,
            duration: known(launch.duration_ns).map(Duration::from_nanos),
            device: known(launch.device),
            stream: known(launch.stream),
            pid: launch.pid,
            tid: launch.tid,
        })
    }
}

impl FromC for Submission {
    type C = ffi::Submission;

    unsafe fn from_c(submission: &ffi::Submission) -> Option<Self> {
        Some(Self {
            labels: labels(submission.labels, submission.label_count),
            ranges: items(submission.ranges, submission.range_count).to_vec(),
            time_ns: submission.time_ns,
            pid: submission.pid,
            tid: submission.tid,
        })
    }
}

impl FromC for OpenSpan {
    type C = ffi::OpenSpan;

    unsafe fn from_c(span: &ffi::OpenSpan) -> Option<Self> {
        Some(Self {
            name: text(span.name),
            site: text(span.site),
            process_id: text(span.process_id),
            id: span.id,
            depth: span.depth,
            path: (!span.path.is_null()).then(|| {
                items(span.path, span.path_depth).iter().map(|&timer| name(timer)).collect()
            }),
            detached: span.detached,
            elapsed: Duration::from_nanos(span.elapsed_ns),
            pid: span.pid,
            tid: span.tid,
        })
    }
}
