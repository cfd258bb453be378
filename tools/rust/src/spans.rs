//! Spans and marks.

use std::fmt::Display;
use std::marker::PhantomData;
use std::os::raw::c_uint;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use crate::library::system::UNSUPPORTED;
use crate::process::is_recording;
use crate::records::with_fields;
use crate::text::{c_string, known};
use crate::{ffi, Context, Effect, Timer, Value};

/// Opens a [`Span`] on the timer of a constant name. Each use registers its timer once.
///
/// ```
/// for _ in 0..3 {
///     let _step = telem::span!("step");
///     let _forward = telem::span!("forward");
/// }
/// ```
///
/// Give the guard a name: `let _ = span!(…)` ends the span at once.
#[macro_export]
macro_rules! span {
    ($name:expr) => {{
        static SITE: $crate::Site = $crate::Site::new($name);
        SITE.timer().span()
    }};
}

/// Opens a [`DetachedSpan`], as [`span!`] opens a [`Span`].
///
/// ```
/// let queued = telem::detached_span!("queued");
/// std::thread::spawn(move || drop(queued)).join().unwrap();
/// ```
#[macro_export]
macro_rules! detached_span {
    ($name:expr) => {{
        static SITE: $crate::Site = $crate::Site::new($name);
        SITE.timer().detached_span()
    }};
}

/// One use of [`span!`].
#[doc(hidden)]
#[derive(Debug)]
pub struct Site {
    name: &'static str,
    timer: AtomicU32,
}

impl Site {
    const UNREGISTERED: u32 = u32::MAX;

    pub const fn new(name: &'static str) -> Self {
        Self { name, timer: AtomicU32::new(Self::UNREGISTERED) }
    }

    #[inline]
    pub fn timer(&self) -> Timer {
        if UNSUPPORTED.is_some() {
            return Timer::default();
        }
        // Acquire: a thread that finds the id must also find the registration behind it.
        match self.timer.load(Ordering::Acquire) {
            Self::UNREGISTERED => self.register(),
            id => Timer { id },
        }
    }

    #[cold]
    fn register(&self) -> Timer {
        let timer = Timer::new(self.name);
        // Release: see timer().
        self.timer.store(timer.id, Ordering::Release);
        timer
    }
}

/// What a span stands for, on the timeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SpanKind {
    /// Any stretch of code.
    #[default]
    Function,
    /// An operation on tensors.
    Op,
    /// A layer or block of a model.
    Module,
}

/// An open span of this thread. It ends when it is dropped, and then feeds its timer and leaves a
/// record. What the thread records meanwhile lies inside it. Spans may end in any order.
///
/// It must end on its own thread, so it is not `Send`; for a future, use
/// [`async_span!`](crate::async_span).
///
/// ```compile_fail,E0277
/// let span = telem::span!("step");
/// std::thread::spawn(move || drop(span));
/// ```
#[must_use = "a span ends when it is dropped"]
#[derive(Debug)]
pub struct Span(ffi::Span, PhantomData<*const ()>);

/// An open span that may end on any thread. It encloses only what is done in its
/// [`context`](Self::context).
#[must_use = "a span ends when it is dropped"]
#[derive(Debug)]
pub struct DetachedSpan(ffi::Span);

macro_rules! guard {
    ($name:ident) => {
        impl $name {
            /// Unique in the process. `None` if nothing is recorded.
            #[inline]
            pub fn id(&self) -> Option<u64> {
                Some(self.0.id).filter(|&id| id != 0)
            }

            /// The id of the span that was innermost on the thread when this one began.
            #[inline]
            pub fn parent(&self) -> Option<u64> {
                Some(self.0.parent).filter(|&id| id != 0)
            }

            /// Its inside, for another thread or a future to enter. A span that records nothing
            /// gives the place of the calling thread.
            #[inline]
            pub fn context(&self) -> Context {
                // SAFETY: the span is the library's.
                self.id()
                    .map_or_else(Context::current, |_| unsafe { ffi::telem_span_context(&self.0) })
            }

            /// The time so far. `None` if nothing is recorded, or a new session has begun.
            #[inline]
            pub fn elapsed(&self) -> Option<Duration> {
                self.id()?;
                // SAFETY: the span is the library's.
                known(unsafe { ffi::telem_span_elapsed_ns(&self.0) }).map(Duration::from_nanos)
            }

            /// Ends it now. False if nothing was recorded, as after a new session began.
            #[inline]
            pub fn end(mut self) -> bool {
                // SAFETY: the span is the library's. A second end, by drop(), does nothing.
                unsafe { ffi::telem_span_end(&mut self.0) }
            }

            /// The same for a span that turns out to have ended earlier, at that
            /// [`now_ns`](crate::now_ns).
            #[inline]
            pub fn end_at(mut self, end_ns: u64) -> bool {
                // SAFETY: as in end().
                unsafe { ffi::telem_span_end_at(&mut self.0, end_ns) }
            }

            /// Ends it and records nothing.
            #[inline]
            pub fn cancel(mut self) {
                // SAFETY: as in end().
                unsafe { ffi::telem_span_cancel(&mut self.0) }
            }

            /// Ends it with a record of your own `kind`, as from [`record`](crate::record), in place
            /// of the span's. False if that was not recorded.
            #[inline]
            pub fn close(mut self, kind: &str, fields: &[(&str, Value)], effect: Effect) -> bool {
                let is_open = self.0.id != 0;
                let close = |kind, fields: &[ffi::Field]| {
                    let (first, count) = (fields.as_ptr(), fields.len());
                    // SAFETY: as in end(), and see with_fields().
                    unsafe { ffi::telem_span_close(&mut self.0, kind, first, count, effect) }
                };
                is_open && with_fields(kind, fields, close)
            }
        }

        impl Drop for $name {
            #[inline]
            fn drop(&mut self) {
                if self.0.id != 0 {
                    // SAFETY: the span is the library's.
                    unsafe { ffi::telem_span_end(&mut self.0) };
                }
            }
        }
    };
}

guard!(Span);
guard!(DetachedSpan);

impl Timer {
    /// Opens a span. For a constant name, [`span!`] needs no handle.
    #[inline]
    pub fn span(self) -> Span {
        match self.id {
            0 => Span(ffi::Span::default(), PhantomData),
            // SAFETY: the handle is the library's.
            _ => Span(unsafe { ffi::telem_span_begin(self) }, PhantomData),
        }
    }

    /// Opens a span of another kind than [`SpanKind::Function`].
    #[inline]
    pub fn span_as(self, kind: SpanKind) -> Span {
        // SAFETY: the handle is the library's.
        Span(unsafe { ffi::telem_span_begin_as(self, kind as c_uint) }, PhantomData)
    }

    /// Opens a span that may end on any thread.
    #[inline]
    pub fn detached_span(self) -> DetachedSpan {
        // SAFETY: the handle is the library's.
        DetachedSpan(unsafe { ffi::telem_span_begin_as(self, ffi::SPAN_DETACHED) })
    }

    /// The same for code that may pause, such as a task. Every rule on open spans sees this one, and
    /// a plain detached span only by its name.
    #[inline]
    pub fn pausing_span(self) -> DetachedSpan {
        // SAFETY: the handle is the library's.
        DetachedSpan(unsafe { ffi::telem_span_begin_as(self, ffi::SPAN_ASYNC) })
    }
}

/// Opens a span with a label of the moment, and no timer. With recording off, the label is not
/// even formatted.
///
/// ```
/// # let turn = 7;
/// let _planning = telem::mark(format_args!("plan turn {turn}"));
/// ```
#[inline]
pub fn mark(label: impl Display) -> Span {
    if !is_recording() {
        return Timer::default().span();
    }
    let label = c_string(&label.to_string());
    // SAFETY: the string outlives the call.
    Span(unsafe { ffi::telem_mark_begin(label.as_ptr(), 0) }, PhantomData)
}

/// Leaves a mark that has no duration.
#[inline]
pub fn instant(label: impl Display) {
    if is_recording() {
        // SAFETY: the string outlives the call.
        unsafe { ffi::telem_mark_instant(c_string(&label.to_string()).as_ptr()) }
    }
}
