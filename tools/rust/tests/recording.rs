//! The tests share a process, so each has names of its own.
#![forbid(unsafe_code)]
#![cfg(feature = "reader")]

use std::thread;
use std::time::{Duration, Instant};

use telem::reader::{Kind, Metric, Reader, Snapshot};
use telem::{Accel, Counter, Gauge, Kernel, KernelOptions, Options, Origin, Range, Timer, Timing};

const MICROSECOND: Duration = Duration::from_micros(1);

fn totals() -> Snapshot {
    Reader::attach_self().unwrap().totals().unwrap()
}

/// Each row's path, with its value or count.
fn by_span(metric: Option<Metric>) -> Vec<(String, u64)> {
    let rows = metric.unwrap().by_span.unwrap().into_iter();
    rows.map(|row| (row.key.unwrap().join(" > "), row.value + row.count)).collect()
}

fn owned(pairs: &[(&str, u64)]) -> Vec<(String, u64)> {
    pairs.iter().map(|&(key, value)| (key.to_string(), value)).collect()
}

#[test]
fn handles_and_detached_spans_go_to_any_thread() {
    fn handle<T: Copy + Send + Sync + 'static>() {}
    fn shared<T: Send + Sync>() {}
    handle::<(Counter, Gauge, Timer, Kernel, Accel, Origin)>();
    shared::<(telem::DetachedSpan, Snapshot)>();
}

#[test]
fn adds_from_many_threads_are_all_there() {
    let rows = Counter::new("rows");
    let add = move || (1..=100_000).for_each(|amount| rows.add(amount));
    thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(add))));
    Counter::default().add(1);
    let rows = totals().counter("rows", &[]).unwrap();
    assert_eq!((rows.value, rows.by_span), (8 * 100_000 * 100_001 / 2, None));
}

#[test]
fn options_reach_the_metric() {
    let options = Options {
        unit: Some("bytes"),
        help: Some("Read so far"),
        labels: &[("zone", "a\0b"), ("disk", "é")],
        saturating: true,
        ..Default::default()
    };
    let read = Counter::with("read", &options);
    read.add(u64::MAX - 1);
    read.add(5);
    let read = totals().counter("read", options.labels).unwrap();
    assert_eq!((read.kind, read.value), (Kind::Counter, u64::MAX));
    assert_eq!((read.unit.as_deref(), read.help.as_deref()), (options.unit, options.help));
    assert_eq!((&*read.labels["zone"], &*read.labels["disk"]), ("a\\0b", "é"));
    assert_eq!(totals().counter("read", &[]), None);
}

#[test]
fn gauges_and_timers_keep_their_figures() {
    let depth = Gauge::new("depth");
    depth.set(3.0);
    depth.add(-0.5);
    (1..=100).for_each(|sample| Timer::new("wait").record(sample * MICROSECOND));
    Timer::new("forever").record(Duration::MAX);

    let totals = totals();
    let wait = totals.timer("wait", &[]).unwrap();
    assert_eq!(totals.gauge("depth", &[]).unwrap().level, 2.5);
    assert_eq!((wait.count, wait.total), (100, 5050 * MICROSECOND));
    assert!((wait.percentile(90.0).unwrap().as_secs_f64() / 90e-6 - 1.0).abs() < 0.032);
    assert_eq!(totals.timer("forever", &[]).unwrap().count, 1);
}

#[test]
fn guards_nest_and_end_once() {
    let bytes = Counter::with("nested_bytes", &Options { by_span: true, ..Default::default() });
    let outer = telem::span!("outer");
    for _ in 0..3 {
        let inner = telem::span!("inner");
        assert_eq!(inner.parent(), outer.id());
        bytes.add(10);
    }
    telem::span!("inner").cancel();
    let open = totals().open_spans().into_iter().find(|span| Some(span.id) == outer.id()).unwrap();
    assert_eq!(open.name.as_deref(), Some("outer"));
    assert!(open.elapsed <= outer.elapsed().unwrap() + Duration::from_millis(1));
    assert!(outer.end());
    bytes.add(1);

    let totals = totals();
    assert_eq!(by_span(totals.timer("outer", &[])), owned(&[("", 1)]));
    assert_eq!(by_span(totals.timer("inner", &[])), owned(&[("outer", 3)]));
    assert_eq!(
        by_span(totals.counter("nested_bytes", &[])),
        owned(&[("", 1), ("outer > inner", 30)])
    );
}

#[test]
fn a_panic_ends_the_spans_that_it_leaves() {
    let doomed = || {
        let _span = telem::span!("doomed");
        std::panic::resume_unwind(Box::new(()))
    };
    assert!(std::panic::catch_unwind(doomed).is_err());
    assert_eq!(totals().timer("doomed", &[]).unwrap().count, 1);
}

#[test]
fn a_detached_span_ends_on_another_thread() {
    let request = telem::detached_span!("request");
    assert!(thread::spawn(move || request.end()).join().unwrap());
    assert_eq!(totals().timer("request", &[]).unwrap().count, 1);
}

#[test]
fn two_providers_keep_their_launches_apart() {
    for (provider, launches) in [("a", 2), ("b", 3)] {
        let labels = &[("provider", provider)];
        let options = KernelOptions {
            precision: Some("f16"),
            shape: &["n"],
            tuning: &["tile"],
            labels,
            help: None,
        };
        (0..launches)
            .for_each(|i| Kernel::with("gemm", &options).launch(&[64 << (i / 2), i], MICROSECOND));
    }
    let shapes = |provider| {
        let gemm = totals().kernel("gemm", Some("f16"), &[("provider", provider)]).unwrap();
        let rows = gemm.by_shape.unwrap().into_iter();
        rows.map(|row| (row.key.unwrap(), row.timed_count, row.total)).collect::<Vec<_>>()
    };
    let small = (owned(&[("n", 64)]), 2, 2 * MICROSECOND);
    assert_eq!(shapes("b"), [small.clone(), (owned(&[("n", 128)]), 1, MICROSECOND)]);
    assert_eq!(shapes("a"), [small]);
}

#[test]
fn work_that_ends_elsewhere_belongs_to_its_origin() {
    let late = Kernel::with(
        "late",
        &KernelOptions { shape: &["n"], tuning: &["tile"], ..Default::default() },
    );
    let bytes = Counter::with("late_bytes", &Options { by_span: true, ..Default::default() });
    let submit = telem::span!("submit");
    let tid = totals().open_spans().iter().find(|span| Some(span.id) == submit.id()).unwrap().tid;
    let origin = late.submitted();
    let start_ns = telem::now_ns();
    drop(submit);
    let callback = thread::spawn(move || {
        let timing = Timing {
            start_ns: Some(start_ns),
            duration: Some(MICROSECOND),
            device: Some(1),
            stream: Some(2),
        };
        late.record(&[5, 6], origin, &timing);
        bytes.add_in(7, origin);
        Timer::new("late_wait").record_in(MICROSECOND, origin);
    });
    callback.join().unwrap();

    let totals = totals();
    assert_eq!(by_span(totals.kernel("late", None, &[])), owned(&[("submit", 1)]));
    assert_eq!(by_span(totals.counter("late_bytes", &[])), owned(&[("submit", 7)]));
    assert_eq!(by_span(totals.timer("late_wait", &[])), owned(&[("submit", 1)]));
    let launch = totals.launches().into_iter().find(|launch| launch.kernel == "late").unwrap();
    assert_eq!((launch.tid, launch.start_ns, launch.duration), (tid, start_ns, Some(MICROSECOND)));
    assert_eq!((launch.device, launch.stream), (Some(1), Some(2)));
    assert_eq!((launch.shape, launch.tuning), (owned(&[("n", 5)]), owned(&[("tile", 6)])));
}

#[test]
fn a_launch_with_the_wrong_values_counts_in_the_null_row() {
    Kernel::new("short", &["m", "n"]).launch(&[], None);
    let short = totals().kernel("short", None, &[]).unwrap();
    assert_eq!((short.count, short.timed_count, short.percentile(50.0)), (1, 0, None));
    assert_eq!(short.by_shape.unwrap()[0].key, None);
    assert_eq!(totals().errors(), owned(&[("wrong_value_count", 1)]));
}

#[test]
fn each_field_of_the_accelerator_set_has_its_own_name() {
    let labels = &[("provider", "set")];
    let accel = Accel::new(labels);
    let timers = [
        ("fused_elementwise", accel.fused_elementwise),
        ("fused_reduction", accel.fused_reduction),
        ("matmul", accel.matmul),
    ];
    let counters = [
        ("upload_bytes", accel.upload_bytes),
        ("download_bytes", accel.download_bytes),
        ("fusion_cache_hits", accel.fusion_cache_hits),
        ("fusion_cache_misses", accel.fusion_cache_misses),
        ("bind_group_cache_hits", accel.bind_group_cache_hits),
        ("bind_group_cache_misses", accel.bind_group_cache_misses),
        ("submissions", accel.submissions),
        ("full_readbacks", accel.full_readbacks),
        ("scalar_syncs", accel.scalar_syncs),
    ];
    let options = Options { labels, ..Default::default() };
    assert!(timers.iter().all(|&(name, timer)| timer == Timer::with(name, &options)));
    assert!(counters.iter().all(|&(name, counter)| counter == Counter::with(name, &options)));

    let ranges = [Range { offset: 8, bytes: 16 }, Range { offset: 0, bytes: 4 }];
    accel.submit(&ranges);
    Accel::default().submit(&ranges);
    let submissions = totals().submissions();
    assert_eq!(submissions.len(), 1);
    assert_eq!(
        (&submissions[0].ranges[..], &*submissions[0].labels["provider"]),
        (&ranges[..], "set")
    );
}

#[test]
fn an_observers_error_goes_to_the_caller_and_the_phase_still_counts() {
    let mut refuse = |phase: &str, took| Err((phase.to_string(), took));
    let result = telem::Phases::observed_by(&mut refuse).record_elapsed("lower", MICROSECOND);
    assert_eq!(result, Err(("lower".to_string(), MICROSECOND)));

    let mut unobserved: telem::Phases = Default::default();
    unobserved.record("lower", unobserved.start()).unwrap();
    assert_eq!(totals().timer("lower", &[]).unwrap().count, 2);
}

#[test]
fn a_span_may_end_at_any_earlier_time_of_its_life() {
    const LATER: Duration = Duration::from_millis(20);

    let before = Instant::now();
    let [early, timely, late] =
        ["early", "timely", "late"].map(|name| Timer::new(name).detached_span());
    thread::sleep(LATER);
    let (end_ns, until_then) = (telem::now_ns(), before.elapsed());
    thread::sleep(LATER);
    assert!(early.end_at(1) && timely.end_at(end_ns) && late.end_at(u64::MAX));

    // The two clocks agree to a few microseconds.
    let (until_then, until_now) = (until_then + LATER / 20, before.elapsed() + LATER / 20);
    let total = |name| totals().timer(name, &[]).unwrap().total;
    assert_eq!(total("early"), Duration::ZERO);
    assert!((LATER..until_then).contains(&total("timely")));
    assert!((2 * LATER..until_now).contains(&total("late")));
}
