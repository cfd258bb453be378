//! The layer that makes a span of each stretch from entering to leaving.

use telem::{Context, Entered, Span, Timer};
use tracing_core::span::{Attributes, Id};
use tracing_core::Subscriber;
use tracing_subscriber::layer::{self, Layer};
use tracing_subscriber::registry::LookupSpan;

use crate::tree::{begin_stay, end_stay, place_of, timer_of, Stays};

thread_local!(static STAYS: Stays<(Span, Option<Entered>)> = Stays::default());

/// See [`layer`](fn@layer).
#[derive(Clone, Copy, Debug)]
pub struct Entries(());

/// Each stretch from entering a span to leaving it is one of ours. Launches, bytes and waits in that
/// stretch lie inside it, and snapshots show it while it is open.
///
/// An instrumented future enters its span at each poll. Its timer then counts polls, and its total
/// is the time that the future ran, without the time that it waited.
pub fn layer() -> Entries {
    Entries(())
}

#[derive(Clone, Copy)]
struct Node {
    timer: Timer,
    place: Context,
}

impl Node {
    /// One that was made outside any span lies wherever it is entered.
    fn begin(self) -> (Span, Option<Entered>) {
        let is_there = self.place == Context::default() || self.place == Context::current();
        let entered = (!is_there).then(|| self.place.enter());
        (self.timer.span(), entered)
    }

    /// For a child that names it as its parent, while none of ours may be open for it.
    fn inside(self) -> Context {
        let _there = self.place.enter();
        let span = self.timer.span();
        let inside = span.context();
        span.cancel();
        inside
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Entries {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, spans: layer::Context<'_, S>) {
        if let Some(span) = spans.span(id) {
            let inside_parent = || Some(span.parent()?.extensions().get::<Node>()?.inside());
            let place = place_of(attributes, inside_parent);
            span.extensions_mut().replace(Node { timer: timer_of(attributes.metadata()), place });
        }
    }

    fn on_enter(&self, id: &Id, spans: layer::Context<'_, S>) {
        if let Some(span) = spans.span(id) {
            // A span that is older than this layer has no node.
            let bare = || Node { timer: timer_of(span.metadata()), place: Context::default() };
            let node = span.extensions().get::<Node>().copied().unwrap_or_else(bare);
            begin_stay(&STAYS, id, || node.begin());
        }
    }

    fn on_exit(&self, id: &Id, _: layer::Context<'_, S>) {
        drop(end_stay(&STAYS, id));
    }
}
