//! `tracing` layers that turn a program's spans into libtelemetry's, on timers of their names.
//!
//! ```
//! use tracing_subscriber::prelude::*;
//!
//! tracing_subscriber::registry().with(telem_tracing::layer()).init();
//! let _step = tracing::info_span!("step").entered();
//! ```
//!
//! A span lies inside its parent, on whichever thread it is entered. Fields, targets and events are
//! left out, so spans of one name share a timer.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod entries;
mod lifetimes;
mod tree;

pub use entries::{layer, Entries};
pub use lifetimes::{lifetime_layer, Lifetimes};
