//! The build needs no library. If pkg-config knows one under a prefix of its own, this tells
//! `cargo run` and a dependent's build script where.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

fn library_folders() -> Vec<String> {
    let program = env::var("PKG_CONFIG").unwrap_or_else(|_| "pkg-config".into());
    let output = Command::new(program).args(["--libs-only-L", "telemetry >= 2.0"]).output();
    let flags = output.map(|output| output.stdout).unwrap_or_default();
    // A space within a path comes with a backslash.
    String::from_utf8_lossy(&flags)
        .replace("\\ ", "\0")
        .split_whitespace()
        .filter_map(|flag| flag.strip_prefix("-L"))
        .map(|folder| folder.replace('\0', " "))
        .collect()
}

/// `cargo run` and `cargo test` find a library only within the target folder, so it gets a link there.
#[cfg(unix)]
fn offer_to_cargo(folders: &[String], links: &Path) {
    for name in ["libtelemetry.so.2", "libtelemetry-reader.so.2"] {
        let mut places = folders.iter().map(|folder| Path::new(folder).join(name));
        let _ = std::fs::remove_file(links.join(name));
        if let Some(library) = places.find(|place| place.exists()) {
            std::os::unix::fs::symlink(library, links.join(name)).expect("cannot write to OUT_DIR");
            println!("cargo:rustc-link-search=native={}", links.display());
        }
    }
}

#[cfg(not(unix))]
fn offer_to_cargo(_: &[String], _: &Path) {}

fn main() {
    let is_for_linux = env::var("CARGO_CFG_TARGET_OS").as_deref() == Ok("linux");
    let folders = if is_for_linux { library_folders() } else { Vec::new() };

    for variable in ["PKG_CONFIG", "PKG_CONFIG_PATH", "PKG_CONFIG_LIBDIR"] {
        println!("cargo:rerun-if-env-changed={variable}");
    }
    offer_to_cargo(&folders, &PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")));
    // A dependent's build script reads this as DEP_TELEMETRY_RPATH.
    println!("cargo:rpath={}", folders.join(":"));
}
