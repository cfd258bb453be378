//! Records counters, gauges, timers, spans and kernel launches into shared memory, where `telem`
//! and any other process can read them while the program runs, or after it has crashed.
//!
//! ```
//! let rows = telem::Counter::new("rows");
//! for _ in 0..1000 {
//!     let _step = telem::span!("step");
//!     rows.add(64);
//! }
//! ```
//!
//! The crate loads the C library at its first use, if that is installed or the program runs under
//! `telem run`. Off Linux, every call compiles to nothing.
//!
//! No recording call fails or panics. One that cannot record does nothing, and the cause shows in
//! snapshots or, if there is no segment at all, in [`status`].
//!
//! Calls on a handle take no lock and allocate nothing after their first use. Calls that take text
//! allocate, to end it with a NUL; a NUL within it is recorded as `\0`.

#![warn(missing_docs)]

mod accel;
mod context;
mod ffi;
mod kernels;
mod library;
mod metrics;
mod phases;
mod process;
#[cfg(feature = "reader")]
pub mod reader;
mod records;
mod spans;
mod text;

pub use accel::{Accel, Range};
pub use context::{Carried, Context, Entered};
pub use kernels::{Kernel, KernelOptions, Origin, Timing};
pub use metrics::{Combine, Counter, Gauge, Options, Timer};
pub use phases::{PhaseStart, Phases};
pub use process::{begin_session, init, name_thread, now_ns, status, Keep, Settings};
pub use records::{
    record, Category, DeviceInterval, DeviceMemory, Effect, Memory, Op, Tensor, Value,
};
pub use spans::{instant, mark, DetachedSpan, Site, Span, SpanKind};

/// Keys and values that tell metrics of one name apart. Their order does not matter.
pub type Labels<'a> = &'a [(&'a str, &'a str)];
