//! Stands in for `glibc.rs` where the libraries do not run. Every call then compiles to nothing.
#![cfg_attr(not(feature = "reader"), allow(dead_code))]

use std::fs::File;
use std::os::raw::{c_int, c_void};
use std::path::Path;

const CAUSE: &str = "libtelemetry records only on 64-bit Linux, with glibc linked dynamically";

pub const UNSUPPORTED: Option<&str> = Some(CAUSE);

pub struct Handle;

impl Handle {
    pub fn open(_soname: &str) -> Result<Self, String> {
        Err(CAUSE.into())
    }

    pub unsafe fn function<F>(&self, _name: &str) -> Result<F, String> {
        Err(CAUSE.into())
    }

    pub fn locate_cells(&self) {}
}

#[inline(always)]
pub fn add_inline(_counter: u32, _amount: u64) -> bool {
    true
}

#[inline]
pub fn thread_id() -> u32 {
    0
}

pub fn bytes_of(_: &Path) -> &[u8] {
    &[]
}

pub fn descriptor_of(_: &File) -> c_int {
    -1
}

pub unsafe fn free(_: *mut c_void) {}
