//! Named phases. The observer is called from here, so that its panic crosses no C frame.

use std::ptr;
use std::time::Duration;

use crate::process::is_recording;
use crate::text::{c_string, nanoseconds};
use crate::{ffi, now_ns};

const NO_OBSERVER: ffi::Observer = ffi::Observer { context: ptr::null(), observe: ptr::null() };

type Observer<'a, E> = &'a mut dyn FnMut(&str, Duration) -> Result<(), E>;

/// Times named phases, each as a span on the timer of its name, and tells an observer of your own.
///
/// The observer is called under `TELEM_OFF=1` too, and its error goes to the caller. With no
/// observer and recording off, no clock is read.
///
/// ```
/// use std::io::{stdout, Write};
///
/// let mut print = |phase: &str, took| writeln!(stdout(), "{phase} took {took:?}");
/// let mut phases = telem::Phases::observed_by(&mut print);
/// let start = phases.start();
/// phases.record("parse", start)?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Phases<'a, E = std::convert::Infallible> {
    observer: Option<Observer<'a, E>>,
}

/// When a phase began.
#[derive(Clone, Copy, Debug)]
pub struct PhaseStart(u64);

/// With no observer.
impl<E> Default for Phases<'_, E> {
    fn default() -> Self {
        Self { observer: None }
    }
}

impl<'a, E> Phases<'a, E> {
    /// The observer gets each phase's name and duration.
    #[inline]
    pub fn observed_by(observer: Observer<'a, E>) -> Self {
        Self { observer: Some(observer) }
    }

    /// The start of a phase.
    #[inline]
    pub fn start(&self) -> PhaseStart {
        match self.observer {
            Some(_) => PhaseStart(now_ns()),
            // SAFETY: it has no preconditions.
            None => PhaseStart(unsafe { ffi::telem_phase_start(NO_OBSERVER) }),
        }
    }

    /// Records the time since `start`.
    #[inline]
    pub fn record(&mut self, phase: &str, start: PhaseStart) -> Result<(), E> {
        if self.observer.is_some() {
            let elapsed_ns = now_ns().saturating_sub(start.0);
            return self.record_elapsed(phase, Duration::from_nanos(elapsed_ns));
        }
        if is_recording() {
            // SAFETY: the string outlives the call.
            unsafe { ffi::telem_phase_record(NO_OBSERVER, c_string(phase).as_ptr(), start.0) };
        }
        Ok(())
    }

    /// Records a phase that something else timed, and that ended just now.
    #[inline]
    pub fn record_elapsed(&mut self, phase: &str, elapsed: Duration) -> Result<(), E> {
        if is_recording() {
            let name = c_string(phase);
            // SAFETY: the string outlives the call.
            unsafe {
                ffi::telem_phase_record_elapsed(NO_OBSERVER, name.as_ptr(), nanoseconds(elapsed))
            };
        }
        self.observer.as_mut().map_or(Ok(()), |observe| observe(phase, elapsed))
    }
}
