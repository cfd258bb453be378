#![forbid(unsafe_code)]
#![cfg(feature = "reader")]

use std::process::Command;
use std::{env, fs, process};

use telem::reader::{Reader, Snapshot, State};

const ESRCH: i32 = 3;

fn units(snapshot: &Snapshot) -> u64 {
    snapshot.counter("units", &[]).unwrap().value
}

#[test]
#[ignore = "the other tests run it, as a member of their job"]
fn member() {
    telem::init("member", &Default::default()).unwrap();
    telem::Counter::new("units").add(env::var("RANK").unwrap().parse::<u64>().unwrap() + 1);
    telem::Counter::new("one_more").add(1);
}

/// Runs ranks 0 to 2, one after the other, in a directory that goes with the value.
struct Job(String);

impl Job {
    fn run(name: &str, settings: &[(&str, &str)]) -> Self {
        let job = Self(format!("/dev/shm/telem-rust-{name}-{}", process::id()));
        for rank in ["0", "1", "2"] {
            let mut command = Command::new(env::current_exe().unwrap());
            command.args(["--ignored", "member"]).envs(settings.iter().copied());
            command.envs([("TELEM_DIR", &*job.0), ("TELEM_JOB", "ranks"), ("RANK", rank)]);
            assert!(command.output().unwrap().status.success());
        }
        job
    }

    fn attach(&self) -> Reader {
        Reader::attach_in(&self.0, "job:ranks").unwrap()
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.0).unwrap();
    }
}

#[test]
fn a_job_is_read_whole_or_by_rank() {
    let job = Job::run("ranks", &[]);
    let mut reader = job.attach();
    reader.refresh().unwrap();
    assert!(!reader.is_running());
    let whole = reader.totals().unwrap();
    let processes = whole.processes();
    assert_eq!((units(&whole), whole.incomplete()), (1 + 2 + 3, vec![]));
    assert_eq!(processes.iter().map(|one| one.rank).collect::<Vec<_>>(), [0, 1, 2].map(Some));
    assert_eq!((&*processes[0].name, processes[0].job.as_deref()), ("member", Some("ranks")));
    assert_eq!(processes[0].state, State::Exited);

    reader.select_rank(1).unwrap();
    assert_eq!(units(&reader.totals().unwrap()), 2);
    assert_eq!(job.attach().select_rank(7).unwrap_err().code, ESRCH);
}

#[test]
fn a_lost_figure_shows_with_its_way_out() {
    let causes =
        Job::run("lost", &[("TELEM_MAX_METRICS", "1")]).attach().totals().unwrap().incomplete();
    assert_eq!(causes.len(), 1);
    assert!(causes[0].advice.contains("TELEM_MAX_METRICS"), "{causes:?}");
}

#[test]
fn a_saved_copy_is_a_target() {
    let job = Job::run("saved", &[]);
    let path = format!("{}/copy", job.0);
    job.attach().save(&fs::File::create(&path).unwrap()).unwrap();
    assert_eq!(units(&Reader::attach(&path).unwrap().totals().unwrap()), 6);
}

#[test]
fn windows_differences_and_json_agree() {
    let counter = telem::Counter::new("units");
    let mut reader = Reader::attach_self().unwrap();
    counter.add(1);
    reader.reset("mine").unwrap();
    let before = reader.totals().unwrap();
    counter.add(20);
    assert_eq!(units(&reader.snapshot("mine").unwrap()), 20);
    let mut window = reader.snapshot_and_reset("mine").unwrap();
    counter.add(300);
    assert_eq!(units(&reader.snapshot("mine").unwrap()), 300);
    assert_eq!(units(&reader.totals().unwrap().since(&before).unwrap()), 320);
    drop(reader);

    window.describe("sum/20", Some(5), &[("host", "here")]).unwrap();
    let line = window.to_json().unwrap();
    for part in [r#""benchmark":"sum/20""#, r#""iterations":5"#, r#""host":"here""#] {
        assert!(line.contains(part), "{part} in {line}");
    }
    let again = Snapshot::from_json(&line).unwrap();
    assert_eq!(
        (units(&again), again.metrics().len(), again.duration()),
        (20, 1, window.duration())
    );
}

#[test]
fn sites_and_a_failure_of_python_are_read() {
    let snapshot = Snapshot::from_json(
        r#"{"schema": "telemetry.snapshot/1",
            "processes": [{"id": "p", "pid": 1,
                           "failure": {"exception": "KeyError", "path": ["a"], "site": "a.py:1"}}],
            "counters": [{"name": "units", "value": 4,
                          "by_site": [{"site": "a.py:2", "path": ["b"], "value": 4}]}],
            "open_spans": [{"name": "c", "pid": 1, "site": "a.py:3"}]}"#,
    )
    .unwrap();
    let failure = snapshot.processes().remove(0).failure.unwrap();
    assert_eq!((&*failure.exception, failure.site.as_deref()), ("KeyError", Some("a.py:1")));
    assert_eq!(failure.path.unwrap(), ["a"]);
    let row = snapshot.metrics().remove(0).by_site.unwrap().remove(0);
    assert_eq!((row.site.as_deref(), row.value), (Some("a.py:2"), 4));
    assert_eq!(row.key.unwrap(), ["b"]);
    assert_eq!(snapshot.open_spans()[0].site.as_deref(), Some("a.py:3"));
}

#[test]
fn failures_say_what_went_wrong() {
    let missing = Reader::attach("name:nobody").unwrap_err();
    assert!(missing.code == ESRCH && missing.to_string().contains("nobody"), "{missing:?}");
    assert!(!Snapshot::from_json("{\"counters\": [").unwrap_err().message.is_empty());
    assert!(Snapshot::from_json("").is_err() && Reader::attach_in("a\0b", "x").is_err());
}
