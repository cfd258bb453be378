//! What both layers share: a span's timer, its place in the tree, and the spans that a thread is in.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::thread::LocalKey;

use telem::{Context, Timer};
use tracing_core::span::{Attributes, Id};
use tracing_core::Metadata;

thread_local! {
    /// By the address of a call site's metadata, which is static.
    static TIMERS: RefCell<BTreeMap<*const (), Timer>> = RefCell::default();
}

pub fn timer_of(site: &'static Metadata<'static>) -> Timer {
    let register = || Timer::new(site.name());
    let key = (site as *const Metadata).cast();
    TIMERS
        .try_with(|timers| *timers.borrow_mut().entry(key).or_insert_with(register))
        .unwrap_or_else(|_| register())
}

/// Where a new span lies. The thread's own place also has the spans that `tracing` does not know.
pub fn place_of(span: &Attributes, inside_parent: impl FnOnce() -> Option<Context>) -> Context {
    if span.is_contextual() {
        Context::current()
    } else {
        inside_parent().unwrap_or_default()
    }
}

/// What a layer holds for each span that the thread has entered.
pub type Stays<T> = RefCell<Vec<(Id, T)>>;

pub fn begin_stay<T>(stays: &'static LocalKey<Stays<T>>, id: &Id, begin: impl FnOnce() -> T) {
    // It fails only while the thread ends.
    let _ = stays.try_with(|stays| stays.borrow_mut().push((id.clone(), begin())));
}

pub fn end_stay<T>(stays: &'static LocalKey<Stays<T>>, id: &Id) -> Option<T> {
    let take = |stays: &Stays<T>| {
        let mut stays = stays.borrow_mut();
        let place = stays.iter().rposition(|(entered, _)| entered == id)?;
        Some(stays.remove(place).1)
    };
    stays.try_with(take).ok().flatten()
}
