use std::ptr;
use std::time::Duration;

use super::figures::{text, FromC};
use super::{
    checked, ffi, make, Cause, Error, Kind, Launch, Metric, OpenSpan, Process, Submission,
};
use crate::library::system;
use crate::text::{known, or_unknown, Strings};
use crate::Labels;

/// The figures of one window, summed over a target's processes. Its methods return copies.
#[derive(Debug)]
pub struct Snapshot(pub(super) *mut ffi::Snapshot);

// SAFETY: a snapshot belongs to no thread.
unsafe impl Send for Snapshot {}
// SAFETY: any number of threads may read one, and only methods on `&mut self` change it.
unsafe impl Sync for Snapshot {}

type Getter<T> = unsafe fn(*const ffi::Snapshot, usize) -> *const T;

impl Snapshot {
    /// Parses one snapshot, as `telem snapshot --json` or [`Snapshot::to_json`] wrote it.
    pub fn from_json(json: &str) -> Result<Self, Error> {
        // SAFETY: the library reads no further than the length.
        make(|error| unsafe {
            ffi::telem_snapshot_from_json(json.as_ptr().cast(), json.len(), ptr::null_mut(), error)
        })
        .map(Self)
    }

    /// One line, without the newline. A file of such lines is input for `telem compare`.
    pub fn to_json(&self) -> Result<String, Error> {
        // SAFETY: the snapshot is whole, and the string is ours to free.
        unsafe {
            let line = make(|error| ffi::telem_snapshot_to_json(self.0, error))?;
            let copy = text(line).unwrap_or_default();
            system::free(line.cast());
            Ok(copy)
        }
    }

    /// What was recorded between `earlier` and this one.
    pub fn since(&self, earlier: &Self) -> Result<Self, Error> {
        // SAFETY: both are whole.
        make(|error| unsafe { ffi::telem_snapshot_diff(self.0, earlier.0, error) }).map(Self)
    }

    /// Makes it a sample of `benchmark`, which `telem compare` judges by name and for each iteration.
    /// `context` joins the host, the processor and the commit, or replaces them.
    pub fn describe(
        &mut self,
        benchmark: &str,
        iterations: Option<u64>,
        context: Labels,
    ) -> Result<(), Error> {
        let mut strings = Strings::default();
        let name = strings.add(benchmark);
        let context = strings.labels(context);
        // SAFETY: no other thread has the snapshot.
        checked(unsafe { ffi::telem_snapshot_describe_host(self.0) }, benchmark)?;
        // SAFETY: the same, and `strings` outlives the call.
        let status = unsafe {
            ffi::telem_snapshot_describe(
                self.0,
                name,
                or_unknown(iterations),
                context.as_ptr(),
                context.len(),
            )
        };
        checked(status, benchmark)
    }

    /// How long the window lasted.
    pub fn duration(&self) -> Option<Duration> {
        // SAFETY: every snapshot has a summary.
        known(unsafe { (*ffi::telem_snapshot_summary(self.0)).duration_ns })
            .map(Duration::from_nanos)
    }

    fn list<T: FromC>(&self, get: Getter<T::C>) -> Vec<T> {
        (0..)
            // SAFETY: each getter gives an item of this snapshot, or null past the last.
            .map_while(|index| unsafe { get(self.0, index).as_ref().map(|item| T::from_c(item)) })
            .flatten()
            .collect()
    }

    /// Why a figure may be too low. If this is empty, all are exact.
    pub fn incomplete(&self) -> Vec<Cause> {
        self.list(ffi::telem_snapshot_incomplete)
    }

    /// The recording calls that failed, by cause. Some causes are harmless.
    pub fn errors(&self) -> Vec<(String, u64)> {
        self.list(ffi::telem_snapshot_error)
    }

    /// By rank, then by age.
    pub fn processes(&self) -> Vec<Process> {
        let mut processes = self.list(ffi::telem_snapshot_process);
        // The sum of a job's folded members has no PID.
        processes.retain(|process: &Process| process.pid != 0);
        processes
    }

    /// The counters, gauges, timers and kernels, by kind and name.
    pub fn metrics(&self) -> Vec<Metric> {
        self.list(ffi::telem_snapshot_metric)
    }

    /// The totals of ops, by name.
    pub fn ops(&self) -> Vec<Metric> {
        self.list(ffi::telem_snapshot_op)
    }

    /// The window's launches that are still in the rings, by time.
    pub fn launches(&self) -> Vec<Launch> {
        self.list(ffi::telem_snapshot_launch)
    }

    /// The same for the submissions of accelerator sets.
    pub fn submissions(&self) -> Vec<Submission> {
        self.list(ffi::telem_snapshot_submission)
    }

    /// By process and thread, outermost first.
    pub fn open_spans(&self) -> Vec<OpenSpan> {
        self.list(ffi::telem_snapshot_open_span)
    }

    /// The counter with exactly these labels.
    pub fn counter(&self, name: &str, labels: Labels) -> Option<Metric> {
        self.find(Kind::Counter, name, None, labels)
    }

    /// The gauge with exactly these labels.
    pub fn gauge(&self, name: &str, labels: Labels) -> Option<Metric> {
        self.find(Kind::Gauge, name, None, labels)
    }

    /// The timer with exactly these labels.
    pub fn timer(&self, name: &str, labels: Labels) -> Option<Metric> {
        self.find(Kind::Timer, name, None, labels)
    }

    /// The kernel with exactly this precision and these labels.
    pub fn kernel(&self, name: &str, precision: Option<&str>, labels: Labels) -> Option<Metric> {
        self.find(Kind::Kernel, name, precision, labels)
    }

    fn find(
        &self,
        kind: Kind,
        name: &str,
        precision: Option<&str>,
        labels: Labels,
    ) -> Option<Metric> {
        let mut strings = Strings::default();
        let mut sorted = labels.to_vec();
        sorted.sort_unstable();
        let labels = strings.labels(&sorted);
        let mut key = ffi::Metric::default();
        key.kind = kind as _;
        key.name = strings.add(name);
        key.precision = strings.optional(precision);
        key.labels = labels.as_ptr();
        key.label_count = labels.len();
        // SAFETY: all that the key points to outlives the call, which gives an item or null.
        unsafe { Metric::from_c(ffi::telem_snapshot_lookup(self.0, &key).as_ref()?) }
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        // SAFETY: this is its last use, and nothing borrows from it.
        unsafe { ffi::telem_snapshot_free(self.0) }
    }
}
