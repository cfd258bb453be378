//! Real tasks on tokio's threads. The tests share a process, so each has names of its own.
#![forbid(unsafe_code)]

use std::future::{pending, Future};
use std::time::{Duration, Instant};

use telem::reader::{Metric, Reader, Snapshot};
use telem::{async_span, Context, Kernel};
use tokio::sync::oneshot;
use tokio::task::{spawn, spawn_blocking, yield_now};
use tokio::time::{sleep, timeout};
use tracing::{info_span, Instrument};
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::prelude::*;

const REQUESTS: u64 = 200;
const PAUSE: Duration = Duration::from_millis(30);

/// Spans whose names start with `polled` go to `layer()`, and the others to `lifetime_layer()`.
fn serve<F: Future>(work: F) -> F::Output {
    let polled = |wanted| filter_fn(move |site| site.name().starts_with("polled") == wanted);
    let _ = tracing_subscriber::registry()
        .with(telem_tracing::layer().with_filter(polled(true)))
        .with(telem_tracing::lifetime_layer().with_filter(polled(false)))
        .try_init();
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    runtime.worker_threads(4).enable_time().build().unwrap().block_on(work)
}

/// All at once, each beside a task that belongs to no request.
fn serve_many<F: Future<Output = ()> + Send + 'static>(kernel: &'static str, request: fn() -> F) {
    serve(async {
        let both = |_| [spawn(request()), spawn(launch_twice(kernel))];
        for task in (0..REQUESTS).flat_map(both).collect::<Vec<_>>() {
            task.await.unwrap();
        }
    });
}

async fn launch_twice(kernel: &str) {
    Kernel::new(kernel, &[]).launch(&[], None);
    sleep(Duration::from_millis(1)).await;
    yield_now().await;
    Kernel::new(kernel, &[]).launch(&[], None);
}

fn totals() -> Snapshot {
    let totals = Reader::attach_self().unwrap().totals().unwrap();
    assert_eq!(totals.errors(), []);
    totals
}

fn timer(name: &str) -> Metric {
    totals().timer(name, &[]).unwrap()
}

/// `expected` has each path, in order, with its launches for one request.
fn assert_launches(kernel: &str, expected: &[(&str, u64)]) {
    let rows = totals().kernel(kernel, None, &[]).unwrap().by_span.unwrap().into_iter();
    let mut found: Vec<_> = rows.map(|row| (row.key.unwrap().join(" > "), row.count)).collect();
    found.sort();
    let all = |&(path, count): &(&str, u64)| (path.to_string(), count * REQUESTS);
    assert_eq!(found, expected.iter().map(all).collect::<Vec<_>>());
}

#[test]
fn a_future_carries_its_span_across_polls_and_threads() {
    serve_many("carried", || {
        async_span!("call", async {
            launch_twice("carried").await;
            async_span!("decode", launch_twice("carried")).await;
            spawn(async_span!("fetch", launch_twice("carried"))).await.unwrap();
            spawn(Context::current().carry(launch_twice("carried"))).await.unwrap();
            let call = Context::current();
            let blocking = move || {
                let _inside = call.enter();
                Kernel::new("carried", &[]).launch(&[], None);
            };
            spawn_blocking(blocking).await.unwrap();
        })
    });
    assert_launches("carried", &[("", 2), ("call", 5), ("call > decode", 2), ("call > fetch", 2)]);
    assert_eq!((timer("call").count, timer("decode").count), (REQUESTS, REQUESTS));
}

#[test]
fn a_cancelled_future_is_dropped_inside_its_span_which_then_ends() {
    struct Cleanup;
    impl Drop for Cleanup {
        fn drop(&mut self) {
            Kernel::new("cleanup", &[]).launch(&[], None);
        }
    }

    serve_many("beside_cleanup", || async {
        let stuck = async_span!("stuck", async {
            let _cleanup = Cleanup;
            pending::<()>().await;
        });
        timeout(PAUSE, stuck).await.unwrap_err();
    });
    assert_launches("cleanup", &[("stuck", 1)]);
    assert!(timer("stuck").total.as_nanos() >= PAUSE.as_nanos() * u128::from(REQUESTS));
}

macro_rules! keeps_the_tree {
    ($test:ident, $outer:literal, $inner:literal, $named:literal) => {
        #[test]
        fn $test() {
            const KERNEL: &str = stringify!($test);

            serve_many(KERNEL, || async {
                let outer = info_span!($outer);
                let named = info_span!(parent: &outer, $named);
                spawn(launch_twice(KERNEL).instrument(named)).await.unwrap();
                let request = async {
                    launch_twice(KERNEL).await;
                    launch_twice(KERNEL).instrument(info_span!($inner)).await;
                    spawn(launch_twice(KERNEL).instrument(info_span!($inner))).await.unwrap();
                };
                request.instrument(outer).await;
            });
            let (inner, named) = (concat!($outer, " > ", $inner), concat!($outer, " > ", $named));
            assert_launches(KERNEL, &[("", 2), ($outer, 2), (inner, 4), (named, 2)]);
        }
    };
}

keeps_the_tree!(the_layer_of_polls_keeps_the_tree, "polled", "polled_inner", "polled_named");
keeps_the_tree!(the_layer_of_lifetimes_keeps_the_tree, "lived", "lived_inner", "lived_named");

#[test]
fn a_request_has_its_own_latency_though_its_task_goes_on() {
    let (finish, finished) = oneshot::channel::<()>();
    let latency = serve(async {
        let mut task = None;
        let request = async {
            sleep(PAUSE).await;
            let handler = async { task = Some(spawn(finished.instrument(info_span!("mail")))) };
            handler.instrument(info_span!("handler")).await;
        };
        let start = Instant::now();
        request.instrument(info_span!("request")).await;
        let latency = start.elapsed();
        sleep(3 * PAUSE).await;
        finish.send(()).unwrap();
        task.unwrap().await.unwrap().unwrap();
        latency
    });
    // The two clocks agree to a few microseconds.
    let at_most = latency + Duration::from_millis(1);
    let request = timer("request");
    assert!(
        request.count == 1 && PAUSE <= request.total && request.total <= at_most,
        "{request:?}"
    );
    assert!(timer("handler").total <= at_most - PAUSE);
    assert!(timer("mail").total >= 3 * PAUSE);
}

#[test]
fn a_request_that_times_out_has_waited_until_then() {
    serve(async {
        let request = async { pending::<()>().instrument(info_span!("query")).await };
        let mut request = Box::pin(request.instrument(info_span!("abandoned")));
        timeout(Duration::ZERO, &mut request).await.unwrap_err();
        sleep(PAUSE).await;
    });
    assert!(timer("abandoned").total >= PAUSE && timer("query").total >= PAUSE);
}
