//! The accelerator set.

use std::mem::size_of;

use crate::text::Strings;
use crate::{ffi, Counter, Labels, Timer};

/// A part of a buffer that a submission touched.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Range {
    /// Where it starts in the buffer.
    pub offset: u64,
    /// Its length.
    pub bytes: u64,
}

/// The metrics of one instance of an accelerator provider. Each has its field's name. The counters
/// saturate, and those of bytes are kept by span.
///
/// ```
/// let accel = telem::Accel::new(&[("provider", "wgpu0")]);
/// accel.upload_bytes.add(4096);
/// accel.submit(&[telem::Range { offset: 0, bytes: 4096 }]);
/// ```
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Accel {
    size: usize,
    /// Dispatches of fused elementwise kernels.
    pub fused_elementwise: Timer,
    /// Dispatches of fused reductions.
    pub fused_reduction: Timer,
    /// Dispatches of matrix products.
    pub matmul: Timer,
    /// From the host to the device.
    pub upload_bytes: Counter,
    /// From the device to the host.
    pub download_bytes: Counter,
    /// Fused kernels that were found in the cache.
    pub fusion_cache_hits: Counter,
    /// Those that had to be built.
    pub fusion_cache_misses: Counter,
    /// See [`Accel::bind_group`].
    pub bind_group_cache_hits: Counter,
    /// See [`Accel::bind_group`].
    pub bind_group_cache_misses: Counter,
    /// See [`Accel::submit`].
    pub submissions: Counter,
    /// Waits for a whole tensor.
    pub full_readbacks: Counter,
    /// Waits for a single value.
    pub scalar_syncs: Counter,
}

impl Accel {
    /// Registers the whole set under `labels`, which tell instances apart.
    #[inline]
    pub fn new(labels: Labels) -> Self {
        if ffi::library().is_err() {
            return Self::default();
        }
        let mut accel = Self { size: size_of::<Self>(), ..Default::default() };
        let mut strings = Strings::default();
        let labels = strings.labels(labels);
        // SAFETY: `strings` outlives the call. Handles that fail stay 0, and snapshots say why.
        unsafe { ffi::telem_accel_register(&mut accel, labels.as_ptr(), labels.len()) };
        accel
    }

    /// Adds to the bind-group cache's hits and misses, and to those of `layout`.
    #[inline]
    pub fn bind_group(&self, layout: Option<&str>, hits: u64, misses: u64) {
        if self.size != 0 {
            let mut strings = Strings::default();
            // SAFETY: `strings` outlives the call, and the handles are the library's.
            unsafe { ffi::telem_accel_bind_group(self, strings.optional(layout), hits, misses) }
        }
    }

    /// Counts a submission, and records the ranges that it touched, in order and unmerged.
    #[inline]
    pub fn submit(&self, ranges: &[Range]) {
        if self.size != 0 {
            // SAFETY: the handles are the library's.
            unsafe { ffi::telem_accel_submit(self, ranges.as_ptr(), ranges.len()) }
        }
    }
}
