//! Uses each part of the crate as a program does that may have no library, and prints what it finds.
#![forbid(unsafe_code)]

use std::time::Duration;

use telem::reader::Reader;

fn main() -> std::io::Result<()> {
    telem::init("unaided", &Default::default())?;
    telem::begin_session("first")?;
    let step = telem::span!("step");
    let rows = telem::Counter::new("rows");
    let add = move || (0..1000).for_each(|_| rows.add(2));
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(add))));
    telem::Kernel::new("matmul", &["n"]).launch(&[8], None);
    assert_eq!(step.elapsed().is_some(), telem::status().is_ok());

    let mut observe = |_: &str, took: Duration| match took >= Duration::from_millis(1) {
        true => Ok(()),
        false => Err(std::io::ErrorKind::InvalidData),
    };
    let mut phases = telem::Phases::observed_by(&mut observe);
    let start = phases.start();
    std::thread::sleep(Duration::from_millis(2));
    phases.record("parse", start)?;

    match telem::status() {
        Ok(()) => println!("recording"),
        Err(error) => println!("{:?}: {error}", error.kind()),
    }
    match Reader::attach_self().and_then(|mut reader| reader.totals()) {
        Ok(totals) => println!("{}", totals.counter("rows", &[]).unwrap().value),
        Err(error) => println!("{error}"),
    }
    Ok(())
}
