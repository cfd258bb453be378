//! Reads what this or another process has recorded, as a benchmark harness or a test does.
//!
//! ```
//! use telem::reader::Reader;
//!
//! let rows = telem::Counter::new("rows");
//! let mut reader = Reader::attach_self()?;
//! for batch in [64, 128] {
//!     rows.add(batch);
//!     let window = reader.snapshot_and_reset("iteration")?;
//!     assert_eq!(window.counter("rows", &[]).unwrap().value, batch);
//!     assert!(window.incomplete().is_empty());
//! }
//! # Ok::<(), telem::reader::Error>(())
//! ```

mod ffi;
mod figures;
mod snapshot;

use std::ffi::CString;
use std::os::raw::c_int;
use std::path::Path;
use std::{fmt, fs, io, ptr};

pub use figures::{
    Bucket, Cause, Failure, Kind, Launch, Metric, OpenSpan, Process, Row, State, Submission, Values,
};
pub use snapshot::Snapshot;

use crate::library::system;
use crate::text::{c_string, Strings};

/// The window that `telem snapshot` reads and resets, unless it is given another.
pub const DEFAULT_WINDOW: &str = "default";

/// Why a read failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// An `errno` of Linux. `ESRCH` means that the target matches nothing, and `ELIBACC` that there
    /// is no library to read with.
    pub code: i32,
    /// The thing, the cause and the way out.
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

fn unavailable(cause: &str) -> Error {
    const ELIBACC: i32 = 79;
    Error { code: ELIBACC, message: cause.into() }
}

/// Makes a call that says why, if it `failed`.
fn attempt<T>(
    call: impl FnOnce(&mut ffi::Error) -> T,
    failed: impl FnOnce(&T) -> bool,
) -> Result<T, Error> {
    ffi::library().map_err(unavailable)?;
    let mut error = ffi::Error { code: 0, message: [0; 1020] };
    let result = call(&mut error);
    if !failed(&result) {
        return Ok(result);
    }
    // SAFETY: the library ends the message with a NUL.
    let message = unsafe { figures::text(error.message.as_ptr()) }.unwrap_or_default();
    Err(Error { code: -error.code, message })
}

fn make<T>(call: impl FnOnce(&mut ffi::Error) -> *mut T) -> Result<*mut T, Error> {
    attempt(call, |made| made.is_null())
}

fn perform(call: impl FnOnce(&mut ffi::Error) -> c_int) -> Result<(), Error> {
    attempt(call, |&status| status < 0).map(drop)
}

/// For the calls that give only -errno.
fn checked(status: c_int, what: impl fmt::Display) -> Result<(), Error> {
    if status == 0 {
        return Ok(());
    }
    let message = format!("{what}: {}", io::Error::from_raw_os_error(-status));
    Err(Error { code: -status, message })
}

/// The processes of one target.
///
/// The first one that is attached installs a `SIGBUS` handler, for segments that are cut short
/// while they are read. It passes other faults on to the handler that was there before.
#[derive(Debug)]
pub struct Reader(*mut ffi::Reader);

// SAFETY: the library lets any one thread at a time use a reader.
unsafe impl Send for Reader {}

impl Reader {
    /// Attaches to a PID, a name, a job, or the path of a segment, a saved copy or a folder of
    /// copies. `-` reads copies from standard input. `pid:`, `name:` and `job:` settle an ambiguity.
    pub fn attach(target: &str) -> Result<Self, Error> {
        Self::open(ptr::null(), target)
    }

    /// The same in another directory than `TELEM_DIR`.
    pub fn attach_in(directory: impl AsRef<Path>, target: &str) -> Result<Self, Error> {
        const EINVAL: i32 = 22;
        let directory = CString::new(system::bytes_of(directory.as_ref()))
            .map_err(|error| Error { code: EINVAL, message: format!("the directory: {error}") })?;
        Self::open(directory.as_ptr(), target)
    }

    fn open(directory: ffi::Text, target: &str) -> Result<Self, Error> {
        let target = c_string(target);
        // SAFETY: both strings outlive the call.
        make(|error| unsafe { ffi::telem_reader_attach(directory, target.as_ptr(), 0, error) })
            .map(Self)
    }

    /// Attaches to the calling process, and makes its segment if nothing has yet.
    pub fn attach_self() -> Result<Self, Error> {
        crate::ffi::library().map_err(unavailable)?;
        // With no segment, the call below gives the error.
        let _ = crate::status();
        // SAFETY: it has no preconditions.
        make(|error| unsafe { ffi::telem_reader_attach_self(error) }).map(Self)
    }

    /// Narrows the target to the processes of one rank, now and at every refresh.
    pub fn select_rank(&mut self, rank: u64) -> Result<(), Error> {
        // SAFETY: the reader is open, and no other thread has it.
        checked(unsafe { ffi::telem_reader_select_rank(self.0, rank) }, format_args!("rank {rank}"))
    }

    /// Looks for the target again, and so finds the members that a job has gained.
    pub fn refresh(&mut self) -> Result<(), Error> {
        // SAFETY: as in select_rank().
        perform(|error| unsafe { ffi::telem_reader_refresh(self.0, error) })
    }

    /// Whether more can come, as of the last refresh.
    pub fn is_running(&self) -> bool {
        // SAFETY: as in select_rank().
        unsafe { ffi::telem_reader_is_running(self.0) }
    }

    fn take(&mut self, window: Option<&str>, flags: u32) -> Result<Snapshot, Error> {
        let mut strings = Strings::default();
        let window = strings.optional(window);
        // SAFETY: as in select_rank(), and `strings` outlives the call.
        make(|error| unsafe { ffi::telem_snapshot_take(self.0, window, flags, error) })
            .map(Snapshot)
    }

    /// The figures of the processes' whole lives, which no reset changes.
    pub fn totals(&mut self) -> Result<Snapshot, Error> {
        self.take(None, 0)
    }

    /// The figures since `window` was last reset.
    pub fn snapshot(&mut self, window: &str) -> Result<Snapshot, Error> {
        self.take(Some(window), 0)
    }

    /// The same, and the next window starts exactly where this one ends.
    pub fn snapshot_and_reset(&mut self, window: &str) -> Result<Snapshot, Error> {
        let snapshot = self.take(Some(window), ffi::TAKE_FOR_RESET)?;
        // SAFETY: the snapshot is whole, and no other thread has it.
        perform(|error| unsafe { ffi::telem_snapshot_commit(snapshot.0, error) })?;
        Ok(snapshot)
    }

    /// Starts `window` afresh, and discards its figures.
    pub fn reset(&mut self, window: &str) -> Result<(), Error> {
        let window = c_string(window);
        // SAFETY: as in select_rank(), and the string outlives the call.
        perform(|error| unsafe { ffi::telem_reader_reset(self.0, window.as_ptr(), error) })
    }

    /// Writes a compact copy of the segments, which is a target on any machine.
    pub fn save(&mut self, file: &fs::File) -> Result<(), Error> {
        // SAFETY: as in select_rank(), and the file stays open.
        perform(|error| unsafe {
            ffi::telem_reader_save(self.0, system::descriptor_of(file), error)
        })
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        // SAFETY: this is its last use. Snapshots outlive their reader.
        unsafe { ffi::telem_reader_close(self.0) }
    }
}
