//! The process's segment, its clock, threads and sessions.

use std::io;
use std::mem::size_of;
use std::os::raw::c_int;
use std::time::Instant;

use crate::ffi;
use crate::library::system::UNSUPPORTED;
use crate::library::Lazy;
use crate::text::{c_string, nanoseconds, Strings};

/// Whether the segment outlives an orderly exit. That of a process in a job always does.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Keep {
    /// Only if it holds a record with [`Effect::Changed`](crate::Effect::Changed).
    #[default]
    Changed,
    /// Until `telem gc` removes it.
    Always,
    /// It goes with the process, unless that crashes.
    Never,
}

/// For [`init`]. A number of 0 means the default, and each field's variable overrides it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings<'a> {
    /// `TELEM_DIR`
    pub directory: Option<&'a str>,
    /// `TELEM_JOB`
    pub job: Option<&'a str>,
    /// `TELEM_KEEP`
    pub keep: Keep,
    /// `TELEM_GROUP_READABLE`
    pub group_readable: bool,
    /// `TELEM_SEGMENT_BYTES`
    pub segment_bytes: u64,
    /// `TELEM_MAX_METRICS`
    pub max_metrics: u64,
    /// `TELEM_MAX_THREADS`
    pub max_threads: u64,
    /// `TELEM_LAUNCH_RING_BYTES`
    pub launch_ring_bytes: u64,
    /// `TELEM_RECORD_RING_BYTES`
    pub record_ring_bytes: u64,
    /// `TELEM_MAX_SPAN_DEPTH`
    pub max_span_depth: u64,
    /// `TELEM_MAX_STORAGES`
    pub max_storages: u64,
    /// `TELEM_MAX_ROWS`
    pub max_rows: u64,
}

fn checked(status: c_int) -> io::Result<()> {
    match status {
        0 => Ok(()),
        _ => Err(io::Error::from_raw_os_error(-status)),
    }
}

/// Makes the segment now, under `name`. Without this call, the first use makes it under the
/// program's name.
///
/// It succeeds under `TELEM_OFF=1`, and without the library. Once the segment exists it still sets
/// the name, and fails with `EALREADY` if it asks for other sizes, another directory or another
/// job.
///
/// ```
/// telem::init("trainer", &telem::Settings { max_threads: 64, ..Default::default() })?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[inline]
pub fn init(name: &str, settings: &Settings) -> io::Result<()> {
    if ffi::library().is_err() {
        return Ok(());
    }
    let mut strings = Strings::default();
    let settings = ffi::Settings {
        size: size_of::<ffi::Settings>(),
        directory: strings.optional(settings.directory),
        job: strings.optional(settings.job),
        keep: settings.keep,
        group_readable: settings.group_readable,
        segment_bytes: settings.segment_bytes,
        max_metrics: settings.max_metrics,
        max_threads: settings.max_threads,
        launch_ring_bytes: settings.launch_ring_bytes,
        record_ring_bytes: settings.record_ring_bytes,
        max_span_depth: settings.max_span_depth,
        max_storages: settings.max_storages,
        max_rows: settings.max_rows,
    };
    // SAFETY: `strings` outlives the call.
    checked(unsafe { ffi::telem_init(strings.add(name), &settings) })
}

/// Why nothing is recorded, if so. Makes the segment if nothing has yet.
///
/// | The error | Means |
/// | --- | --- |
/// | the kind `Unsupported`, with a message | the library does not run on this system |
/// | the kind `NotFound`, with a message | the library cannot be loaded |
/// | `ECANCELED` | `TELEM_OFF=1` is set |
/// | another [`raw_os_error`](io::Error::raw_os_error) | no segment could be made in `TELEM_DIR` |
#[inline]
pub fn status() -> io::Result<()> {
    match ffi::library() {
        // SAFETY: it has no preconditions.
        Ok(_) => checked(unsafe { ffi::telem_status() }),
        Err(cause) if UNSUPPORTED.is_some() => {
            Err(io::Error::new(io::ErrorKind::Unsupported, cause))
        }
        Err(cause) => Err(io::Error::new(io::ErrorKind::NotFound, cause)),
    }
}

/// Whether [`status`] would succeed, without the cost of its message.
#[inline]
pub(crate) fn is_recording() -> bool {
    // SAFETY: it has no preconditions.
    ffi::library().is_ok() && unsafe { ffi::telem_status() } == 0
}

/// `CLOCK_MONOTONIC`, the time line of all records. Without the library it counts from its first
/// call, and in a browser, where Rust has no clock, it is 0.
#[inline]
pub fn now_ns() -> u64 {
    static START: Lazy<Instant> = Lazy::new();

    match ffi::library() {
        // SAFETY: it has no preconditions.
        Ok(_) => unsafe { ffi::telem_now_ns() },
        Err(_) if cfg!(all(target_family = "wasm", target_os = "unknown")) => 0,
        Err(_) => nanoseconds(START.get(Instant::now).elapsed()),
    }
}

/// Names the calling thread for readers. The default is the name that the kernel has for it.
#[inline]
pub fn name_thread(name: &str) {
    if ffi::library().is_err() {
        return;
    }
    // SAFETY: the string outlives the call.
    unsafe { ffi::telem_thread_name(0, c_string(name).as_ptr()) }
}

/// Begins a new stretch of work, such as a test case, for all threads. Spans that are open now
/// will record nothing.
#[inline]
pub fn begin_session(label: &str) -> io::Result<()> {
    if ffi::library().is_err() {
        return Ok(());
    }
    // SAFETY: the string outlives the call.
    checked(unsafe { ffi::telem_session_begin(c_string(label).as_ptr()) })
}
