//! Carries the inside of a span to other threads, and across the polls of a future.

use std::future::Future;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::task::{self, Poll};

use crate::{ffi, DetachedSpan, Timer};

/// Runs a future in a span on the timer of a constant name. See [`Timer::async_span`].
///
/// ```
/// async fn answer() {
///     telem::async_span!("decode", async { /* … */ }).await;
/// }
///
/// fn spawn(_task: impl std::future::Future + Send) {}
/// spawn(telem::async_span!("request", answer()));
/// ```
#[macro_export]
macro_rules! async_span {
    ($name:expr, $future:expr $(,)?) => {{
        static SITE: $crate::Site = $crate::Site::new($name);
        SITE.timer().async_span($future)
    }};
}

/// The inside of a span. It may go to any thread, and stays valid after the span has ended. The
/// default one is outside any span.
///
/// ```
/// let _step = telem::span!("step");
/// let step = telem::Context::current();
/// let worker = std::thread::spawn(move || {
///     let _inside = step.enter();
///     let _load = telem::span!("load"); // its path is step > load
/// });
/// worker.join().unwrap();
/// ```
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Context {
    span: u64,
    path: u64,
}

/// A thread's stay in a [`Context`], until this is dropped. It is not `Send`; across an `.await`,
/// use [`Context::carry`].
#[must_use = "the thread leaves when this is dropped"]
#[derive(Debug)]
pub struct Entered(ffi::Entry, PhantomData<*const ()>);

impl Context {
    /// Where the calling thread is now.
    #[inline]
    pub fn current() -> Self {
        // SAFETY: it has no preconditions.
        unsafe { ffi::telem_context_current() }
    }

    /// Puts the calling thread here, instead of where it was. What it records meanwhile lies in
    /// this path, through the adapters too.
    #[inline]
    pub fn enter(self) -> Entered {
        // SAFETY: the context is the library's, or outside any span.
        Entered(unsafe { ffi::telem_context_enter(self) }, PhantomData)
    }

    /// Makes `future` run here, on whichever thread polls it.
    #[inline]
    pub fn carry<F: Future>(self, future: F) -> Carried<F> {
        Carried { future: ManuallyDrop::new(future), context: self, span: None }
    }
}

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the entry is the library's, and this is its thread.
        unsafe { ffi::telem_context_leave(self.0) }
    }
}

impl Timer {
    /// Opens a span now, which ends when `future` is ready or is dropped. It encloses what the
    /// future does on any thread, and nothing that other tasks do while it waits.
    #[inline]
    pub fn async_span<F: Future>(self, future: F) -> Carried<F> {
        let span = self.pausing_span();
        Carried { future: ManuallyDrop::new(future), context: span.context(), span: Some(span) }
    }
}

/// A future that is polled and dropped inside a [`Context`].
#[must_use = "a future does nothing unless it is awaited"]
#[derive(Debug)]
pub struct Carried<F> {
    future: ManuallyDrop<F>,
    context: Context,
    span: Option<DetachedSpan>,
}

impl<F: Future> Future for Carried<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<F::Output> {
        // SAFETY: nothing moves the future, which drop() ends in its place.
        let this = unsafe { self.get_unchecked_mut() };
        let inside = this.context.enter();
        // SAFETY: the same.
        let progress = unsafe { Pin::new_unchecked(&mut *this.future) }.poll(task);
        drop(inside);
        if progress.is_ready() {
            this.span = None;
        }
        progress
    }
}

impl<F> Drop for Carried<F> {
    #[inline]
    fn drop(&mut self) {
        let _inside = self.context.enter();
        // SAFETY: this is its last use.
        unsafe { ManuallyDrop::drop(&mut self.future) }
    }
}
