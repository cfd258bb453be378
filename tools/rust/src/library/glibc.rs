//! All that the crate asks of Linux and glibc. `system.rs` stands in for this file elsewhere.
#![cfg_attr(not(feature = "reader"), allow(dead_code))]

use std::ffi::{CStr, CString};
use std::fs::File;
use std::mem;
use std::os::raw::{c_char, c_int, c_ulong, c_void};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::io::AsRawFd;
use std::path::Path;

#[cfg(target_arch = "x86_64")]
#[path = "cells.rs"]
mod cells;
#[cfg(target_arch = "x86_64")]
pub use cells::add_inline;

pub const UNSUPPORTED: Option<&str> = None;

const RTLD_NOW: c_int = 2;
const RTLD_NOLOAD: c_int = 4;

#[link(name = "dl")]
extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
    fn dlerror() -> *const c_char;
}

extern "C" {
    fn secure_getenv(name: *const c_char) -> *const c_char;
    fn pthread_self() -> c_ulong;
    fn pthread_getcpuclockid(thread: c_ulong, clock: &mut c_int) -> c_int;
    pub fn free(memory: *mut c_void);
}

/// A library that stays loaded.
pub struct Handle(*mut c_void);

// SAFETY: the loader's calls take a handle from any thread.
unsafe impl Send for Handle {}
// SAFETY: the same.
unsafe impl Sync for Handle {}

/// Where `soname` would be in each folder of `TELEM_LIBRARY_PATH`, which a setuid program ignores.
fn paths_from_environment(soname: &str) -> Vec<Vec<u8>> {
    // SAFETY: the name ends with a NUL.
    let value = unsafe { secure_getenv("TELEM_LIBRARY_PATH\0".as_ptr().cast()) };
    if value.is_null() {
        return Vec::new();
    }
    // SAFETY: so does the value.
    let folders = unsafe { CStr::from_ptr(value) }.to_bytes().split(|&byte| byte == b':');
    let named = folders.filter(|folder| !folder.is_empty());
    named.map(|folder| [folder, b"/", soname.as_bytes()].concat()).collect()
}

fn loader_error() -> String {
    // SAFETY: it gives null, or a string that lasts until this thread's next call to the loader.
    let message = unsafe { dlerror().as_ref().map(|first| CStr::from_ptr(first)) };
    message.map_or_else(String::new, |message| message.to_string_lossy().into())
}

impl Handle {
    /// A copy that is already loaded comes first: a second one would make a second segment, and
    /// the adapters' launches would lie in none of our spans.
    pub fn open(soname: &str) -> Result<Self, String> {
        if let Ok(loaded) = Self::open_file(soname.into(), RTLD_NOLOAD) {
            return Ok(loaded);
        }
        let mut causes = Vec::new();
        for path in paths_from_environment(soname).into_iter().chain([soname.into()]) {
            match Self::open_file(path, 0) {
                Ok(handle) => return Ok(handle),
                Err(cause) => causes.push(cause),
            }
        }
        Err(format!(
            "cannot load {soname} ({}); start the program with 'telem run', or install \
             libtelemetry, or name its folder in TELEM_LIBRARY_PATH",
            causes.join("; ")
        ))
    }

    fn open_file(path: Vec<u8>, flags: c_int) -> Result<Self, String> {
        let path = CString::new(path).map_err(|error| error.to_string())?;
        // SAFETY: the string outlives the call.
        let handle = unsafe { dlopen(path.as_ptr(), RTLD_NOW | flags) };
        (!handle.is_null()).then_some(Self(handle)).ok_or_else(loader_error)
    }

    fn symbol(&self, name: &str) -> Result<*mut c_void, String> {
        // SAFETY: the library is loaded, and the name ends with a NUL.
        let address = unsafe { dlsym(self.0, format!("{name}\0").as_ptr().cast()) };
        if address.is_null() {
            return Err(format!("{}; install a later libtelemetry", loader_error()));
        }
        Ok(address)
    }

    /// `F` must be the type of a pointer to that function.
    pub unsafe fn function<F>(&self, name: &str) -> Result<F, String> {
        self.symbol(name).map(|address| mem::transmute_copy(&address))
    }

    /// Of the producer library: lets [`add_inline`] do its work.
    pub fn locate_cells(&self) {
        #[cfg(target_arch = "x86_64")]
        if let Ok(table) = self.symbol("telem_cells_v2") {
            // SAFETY: both come from the loader.
            unsafe { cells::locate(self.0, table) }
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub fn add_inline(_counter: u32, _amount: u64) -> bool {
    false
}

/// The kernel's id of the calling thread. The id of its CPU clock holds that, and unlike gettid()
/// takes neither a system call nor glibc 2.30.
pub fn thread_id() -> u32 {
    const CLOCK_KIND_BITS: u32 = 3;

    let mut clock = 0;
    // SAFETY: the thread is alive.
    unsafe { pthread_getcpuclockid(pthread_self(), &mut clock) };
    !(clock >> CLOCK_KIND_BITS) as u32
}

pub fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

pub fn descriptor_of(file: &File) -> c_int {
    file.as_raw_fd()
}
