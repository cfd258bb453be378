//! What `<telemetry/inline.h>` does on x86-64: an add to the thread's own cell, with no call.

use std::arch::asm;
use std::os::raw::{c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicIsize, Ordering};

/// From the thread pointer to the library's `telem_cells_v2`, or 0 if that is not known.
static TABLE_OFFSET: AtomicIsize = AtomicIsize::new(0);

extern "C" {
    fn dlinfo(library: *mut c_void, request: c_int, answer: *mut c_void) -> c_int;
}

/// Whether its thread-local variables lie at one offset in every thread. They do not in the copy
/// that the Python package falls back on.
unsafe fn has_static_tls(library: *mut c_void) -> bool {
    const RTLD_DI_LINKMAP: c_int = 2;
    const DT_NULL: u64 = 0;
    const DT_FLAGS: u64 = 30;
    const DF_STATIC_TLS: u64 = 0x10;

    // The third word of a `struct link_map` points to the tags and values of the dynamic section.
    let mut link_map: *const [*const [u64; 2]; 3] = ptr::null();
    if dlinfo(library, RTLD_DI_LINKMAP, ptr::addr_of_mut!(link_map).cast()) != 0 {
        return false;
    }
    let [_, _, section] = *link_map;
    let mut entries = (0..).map(|index| *section.add(index)).take_while(|&[tag, _]| tag != DT_NULL);
    entries.any(|[tag, value]| tag == DT_FLAGS && value & DF_STATIC_TLS != 0)
}

/// The word at `offset` from the thread pointer. That at 0 is the thread pointer itself.
#[inline(always)]
unsafe fn thread_word(offset: isize) -> *const *mut u64 {
    let word;
    asm!(
        "mov {}, qword ptr fs:[{}]",
        out(reg) word,
        in(reg) offset,
        options(pure, readonly, nostack, preserves_flags),
    );
    word
}

/// `table` is the address of this thread's `telem_cells_v2` in `library`.
pub unsafe fn locate(library: *mut c_void, table: *mut c_void) {
    if has_static_tls(library) {
        // Release: a thread that finds the offset must find its own variable set up by the loader.
        TABLE_OFFSET.store(table as isize - thread_word(0) as isize, Ordering::Release);
    }
}

/// TABLE_OFFSET, in a form that a loop loads once: a load for each add would cost half as much
/// again. It is set before any handle exists and never changes, so it is a function of the handle.
#[inline(always)]
#[allow(unknown_lints, clippy::pointers_in_nomem_asm_block)]
fn table_offset(counter: u32) -> isize {
    let offset;
    // SAFETY: a load that the compiler moves still gives 0 or the offset, and both are right. On
    // x86-64 every load acquires, which locate() needs.
    unsafe {
        asm!(
            "mov {}, qword ptr [{}] /* for {:e} */",
            out(reg) offset,
            in(reg) &TABLE_OFFSET,
            in(reg) counter,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    offset
}

/// False if the library has to step in.
#[inline(always)]
pub fn add_inline(counter: u32, amount: u64) -> bool {
    let offset = table_offset(counter);
    if offset == 0 {
        return false;
    }
    // SAFETY: the thread's table is never null, and has an element for every handle. Only this
    // thread writes the cell, and one instruction does, so no signal can split the add.
    unsafe {
        let cell = *thread_word(offset).add(counter as usize);
        let is_plain = cell as isize > 0;
        if is_plain {
            asm!("add qword ptr [{}], {}", in(reg) cell, in(reg) amount, options(nostack));
        }
        is_plain
    }
}
