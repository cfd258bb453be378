//! Kernel launches, and other work on a device's streams.

use std::mem::size_of;
use std::time::Duration;

use crate::library::system::thread_id;
use crate::process::is_recording;
use crate::text::{c_string, nanoseconds, or_unknown, Strings};
use crate::{ffi, Labels, Options};

/// A kernel with its keys. Readers sum launches by name, precision and labels, and within that by
/// shape and by span.
///
/// ```
/// use std::time::Duration;
///
/// let matmul = telem::Kernel::new("matmul", &["m", "n", "k"]);
/// matmul.launch(&[64, 64, 512], Duration::from_micros(40));
/// ```
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Kernel {
    id: u32,
}

/// For [`Kernel::with`].
#[derive(Clone, Copy, Debug, Default)]
pub struct KernelOptions<'a> {
    /// Such as `f16`.
    pub precision: Option<&'a str>,
    /// The keys of the values that say how much work a launch is.
    pub shape: &'a [&'a str],
    /// The keys of the values that say how it was done.
    pub tuning: &'a [&'a str],
    /// These keep the launches of two providers apart.
    pub labels: Labels<'a>,
    /// A line that says what it does.
    pub help: Option<&'a str>,
}

/// The thread and the open spans where work was submitted. It may go to any thread, and stays
/// valid after those spans have ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    span: u64,
    pub(crate) path: u64,
    tid: u32,
}

/// When and where a device did some work, as far as it is known.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    /// On the time line of [`now_ns`](crate::now_ns). `None`: it ended just now.
    pub start_ns: Option<u64>,
    /// Without it a launch counts, but enters no total and no percentile.
    pub duration: Option<Duration>,
    /// The device's number.
    pub device: Option<u64>,
    /// The number of the stream or queue.
    pub stream: Option<u64>,
}

impl Origin {
    /// The calling thread, now.
    #[inline]
    pub fn here() -> Self {
        // SAFETY: they have no preconditions.
        let (span, path) = unsafe { (ffi::telem_span_current(), ffi::telem_span_path()) };
        Self { span, path, tid: thread_id() }
    }

    /// Puts a copy, a memset or a label on a stream's timeline. It enters no figure.
    #[inline]
    pub fn record_stream_event(self, name: &str, bytes: Option<u64>, timing: &Timing) {
        if !is_recording() {
            return;
        }
        let name = c_string(name);
        let event = ffi::StreamEvent {
            size: size_of::<ffi::StreamEvent>(),
            name: name.as_ptr(),
            bytes: or_unknown(bytes),
            start_ns: or_unknown(timing.start_ns),
            duration_ns: or_unknown(timing.duration.map(nanoseconds)),
            device: or_unknown(timing.device),
            stream: or_unknown(timing.stream),
            span: self.span,
            tid: self.tid.into(),
        };
        // SAFETY: the name outlives the call.
        unsafe { ffi::telem_stream_event_record(&event) }
    }
}

impl Kernel {
    /// Registers a kernel with these shape keys, or finds it again.
    #[inline]
    pub fn new(name: &str, shape: &[&str]) -> Self {
        Self::with(name, &KernelOptions { shape, ..Default::default() })
    }

    /// The same with a precision, tuning keys or labels.
    #[inline]
    pub fn with(name: &str, options: &KernelOptions) -> Self {
        if ffi::library().is_err() {
            return Self::default();
        }
        let mut strings = Strings::default();
        let precision = strings.optional(options.precision);
        let shape = strings.list(options.shape);
        let tuning = strings.list(options.tuning);
        let common = Options { labels: options.labels, help: options.help, ..Default::default() };
        // SAFETY: `strings` outlives the call, and both lists end with a null pointer.
        common.apply(name, |name, common| unsafe {
            ffi::telem_kernel_register_with(
                name,
                precision,
                shape.as_ptr(),
                tuning.as_ptr(),
                common,
            )
        })
    }

    /// Records a launch that ended just now. `values` holds the shape values, then the tuning
    /// values. With too few or too many the launch counts without them, and is an error.
    #[inline]
    pub fn launch(self, values: &[u64], duration: impl Into<Option<Duration>>) {
        let duration_ns = or_unknown(duration.into().map(nanoseconds));
        // SAFETY: the handle is the library's, which checks the slice's length against the keys.
        unsafe { ffi::telem_kernel_launch(self, values.as_ptr(), values.len(), duration_ns) }
    }

    /// Names this kernel as the thread's last, in case the device hangs, and returns the origin for
    /// [`Kernel::record`]. It counts nothing.
    #[inline]
    pub fn submitted(self) -> Origin {
        // SAFETY: the handle is the library's.
        unsafe { ffi::telem_kernel_submitted(self) };
        Origin::here()
    }

    /// Records a launch whose timing arrived later, perhaps on another thread.
    ///
    /// ```
    /// use std::time::Duration;
    /// use telem::{Kernel, Timing};
    ///
    /// let reduce = Kernel::new("reduce", &["n"]);
    /// let origin = reduce.submitted();
    /// let callback = std::thread::spawn(move || {
    ///     let duration = Some(Duration::from_micros(9));
    ///     reduce.record(&[4096], origin, &Timing { duration, ..Default::default() });
    /// });
    /// callback.join().unwrap();
    /// ```
    #[inline]
    pub fn record(self, values: &[u64], origin: Origin, timing: &Timing) {
        let launch = ffi::Launch {
            size: size_of::<ffi::Launch>(),
            values: values.as_ptr(),
            value_count: values.len(),
            start_ns: or_unknown(timing.start_ns),
            duration_ns: or_unknown(timing.duration.map(nanoseconds)),
            device: or_unknown(timing.device),
            stream: or_unknown(timing.stream),
            span: origin.span,
            tid: origin.tid.into(),
            path: origin.path,
        };
        // SAFETY: as in launch(), and the path is the library's.
        unsafe { ffi::telem_kernel_record(self, &launch) }
    }
}
