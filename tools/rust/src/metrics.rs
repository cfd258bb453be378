//! Counters, gauges and timers. A handle holds 0 or an id that the library gave out, and its field
//! is private so that it can hold no other.

use std::mem::size_of;
use std::time::Duration;

use crate::library::system::add_inline;
use crate::text::{nanoseconds, Strings};
use crate::{ffi, Labels, Origin};

/// How the gauges of several processes become one.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Combine {
    /// Their sum.
    #[default]
    Sum,
    /// The highest.
    Max,
    /// The lowest.
    Min,
}

/// Describes a metric. A metric is its name and labels; of the rest, the first registration wins.
///
/// ```
/// use telem::{Counter, Options};
///
/// let options = Options { unit: Some("bytes"), labels: &[("disk", "sda")], ..Default::default() };
/// assert_eq!(Counter::with("read", &options), Counter::with("read", &options));
/// assert_ne!(Counter::with("read", &options), Counter::new("read"));
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// Readers scale `bytes` and `ns`.
    pub unit: Option<&'a str>,
    /// A line that says what it measures.
    pub help: Option<&'a str>,
    /// Each key at most once.
    pub labels: Labels<'a>,
    /// A comparison then fails on a fall, not on a rise.
    pub higher_is_better: bool,
    /// A counter then sticks at `u64::MAX` instead of wrapping.
    pub saturating: bool,
    /// For a gauge.
    pub combine: Combine,
    /// A counter then also keeps a total for each path of open spans.
    pub by_span: bool,
}

impl Options<'_> {
    /// The pointers that `register` is given are valid until it returns.
    pub(crate) fn apply<T>(
        &self,
        name: &str,
        register: impl FnOnce(ffi::Text, &ffi::Options) -> T,
    ) -> T {
        let mut strings = Strings::default();
        let labels = strings.labels(self.labels);
        let options = ffi::Options {
            size: size_of::<ffi::Options>(),
            unit: strings.optional(self.unit),
            help: strings.optional(self.help),
            labels: labels.as_ptr(),
            label_count: labels.len(),
            higher_is_better: self.higher_is_better,
            saturating: self.saturating,
            combine: self.combine,
            by_span: self.by_span,
        };
        register(strings.add(name), &options)
    }
}

macro_rules! metric {
    ($(#[$doc:meta])* $name:ident, $register:ident) => {
        $(#[$doc])*
        ///
        /// The handle is valid on every thread, for the life of the process. The default one, which
        /// a registration that fails also gives, records nothing.
        #[repr(C)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name {
            pub(crate) id: u32,
        }

        impl $name {
            /// Registers the metric, or finds it again.
            #[inline]
            pub fn new(name: &str) -> Self {
                Self::with(name, &Options::default())
            }

            /// The same with labels, a unit and the like.
            #[inline]
            pub fn with(name: &str, options: &Options) -> Self {
                if ffi::library().is_err() {
                    return Self::default();
                }
                // SAFETY: see apply().
                options.apply(name, |name, options| unsafe { ffi::$register(name, options) })
            }
        }
    };
}

metric! {
    /// A sum that only grows, and that a reset starts afresh.
    Counter, telem_counter_register
}
metric! {
    /// One value for all threads. It starts at 0, and a reset leaves it alone.
    Gauge, telem_gauge_register
}
metric! {
    /// A count, a total and a histogram of durations.
    Timer, telem_timer_register
}

impl Counter {
    /// Adds `amount`. Wait-free after the thread's first use of this counter.
    #[inline]
    pub fn add(self, amount: u64) {
        if !add_inline(self.id, amount) && self.id != 0 {
            self.add_by_call(amount);
        }
    }

    #[cfg_attr(target_arch = "x86_64", cold)]
    #[inline]
    fn add_by_call(self, amount: u64) {
        // SAFETY: the handle is the library's.
        unsafe { ffi::telem_counter_add(self, amount) }
    }

    /// Adds `amount` for work that was submitted elsewhere, inside the spans that were open there.
    #[inline]
    pub fn add_in(self, amount: u64, origin: Origin) {
        // SAFETY: the handle and the path are the library's.
        unsafe { ffi::telem_counter_add_in(self, amount, origin.path) }
    }
}

impl Gauge {
    /// Replaces the value.
    #[inline]
    pub fn set(self, value: f64) {
        // SAFETY: the handle is the library's.
        unsafe { ffi::telem_gauge_set(self, value) }
    }

    /// Adds `amount`, which may be negative.
    #[inline]
    pub fn add(self, amount: f64) {
        // SAFETY: the handle is the library's.
        unsafe { ffi::telem_gauge_add(self, amount) }
    }
}

impl Timer {
    /// Adds a sample that something else timed. To time a scope, use [`Timer::span`].
    #[inline]
    pub fn record(self, duration: Duration) {
        // SAFETY: the handle is the library's.
        unsafe { ffi::telem_timer_record(self, nanoseconds(duration)) }
    }

    /// Adds a sample for work that was submitted elsewhere, inside the spans that were open there.
    #[inline]
    pub fn record_in(self, duration: Duration, origin: Origin) {
        // SAFETY: the handle and the path are the library's.
        unsafe { ffi::telem_timer_record_in(self, nanoseconds(duration), origin.path) }
    }
}
