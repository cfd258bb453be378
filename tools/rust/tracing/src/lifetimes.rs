//! The layer that makes one span of a span's whole life.
//!
//! `tracing` closes a span only when its children have closed too, and does not say when the
//! program let go of it. But the registry closes such a parent between telling us of its last
//! child's close and dropping that child's extensions. A span that closes in that gap has only been
//! waiting for its children, and ended when it was last left.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::Arc;

use telem::{Context, DetachedSpan, Entered};
use tracing_core::span::{Attributes, Id};
use tracing_core::Subscriber;
use tracing_subscriber::layer::{self, Layer};
use tracing_subscriber::registry::{LookupSpan, SpanRef};

use crate::tree::{begin_stay, end_stay, place_of, timer_of, Stays};

thread_local!(static STAYS: Stays<(Arc<Life>, Entered)> = Stays::default());

/// See [`lifetime_layer`].
#[derive(Clone, Copy, Debug)]
pub struct Lifetimes(());

/// Each span is one of ours, from when it is made until the program lets go of it. This counts an
/// async request once, with its whole latency, and what its polls do lies inside it.
///
/// A span whose children outlive it, as spawned tasks do, ends when it was last left. It is counted
/// when they have closed, and listed as open until then. A child that a filter keeps from this
/// layer, but not from another, lengthens its parent instead.
pub fn lifetime_layer() -> Lifetimes {
    Lifetimes(())
}

/// The registry's count of references orders these before the close that reads them.
#[derive(Default)]
struct Life {
    inside: Context,
    /// 0 until it has been left.
    last_left_ns: AtomicU64,
    closing_children: AtomicUsize,
}

/// Marks the gap in which a child's close may close its parent.
struct ClosingChild(Arc<Life>);

impl ClosingChild {
    fn of(parent: Arc<Life>) -> Self {
        parent.closing_children.fetch_add(1, Relaxed);
        Self(parent)
    }
}

impl Drop for ClosingChild {
    fn drop(&mut self) {
        self.0.closing_children.fetch_sub(1, Relaxed);
    }
}

fn life_of<'a, S: LookupSpan<'a>>(span: Option<SpanRef<'a, S>>) -> Option<Arc<Life>> {
    span?.extensions().get::<Arc<Life>>().cloned()
}

fn end(ours: DetachedSpan, life: &Life) {
    let last_left_ns = life.last_left_ns.load(Relaxed);
    if last_left_ns != 0 && life.closing_children.load(Relaxed) > 0 {
        ours.end_at(last_left_ns);
    } else {
        ours.end();
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Lifetimes {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, spans: layer::Context<'_, S>) {
        if let Some(span) = spans.span(id) {
            let _there = place_of(attributes, || Some(life_of(span.parent())?.inside)).enter();
            let ours = timer_of(attributes.metadata()).pausing_span();
            let mut extensions = span.extensions_mut();
            extensions.replace(Arc::new(Life { inside: ours.context(), ..Default::default() }));
            extensions.replace(ours);
        }
    }

    fn on_enter(&self, id: &Id, spans: layer::Context<'_, S>) {
        if let Some(life) = life_of(spans.span(id)) {
            let inside = life.inside;
            begin_stay(&STAYS, id, || (life, inside.enter()));
        }
    }

    fn on_exit(&self, id: &Id, _: layer::Context<'_, S>) {
        if let Some((life, _entered)) = end_stay(&STAYS, id) {
            life.last_left_ns.fetch_max(telem::now_ns(), Relaxed);
        }
    }

    fn on_close(&self, id: Id, spans: layer::Context<'_, S>) {
        if let Some(span) = spans.span(&id) {
            let gap = life_of(span.parent()).map(ClosingChild::of);
            let mut extensions = span.extensions_mut();
            if let Some((ours, life)) = extensions.remove().zip(extensions.remove::<Arc<Life>>()) {
                end(ours, &life);
            }
            extensions.replace(gap);
        }
    }
}
