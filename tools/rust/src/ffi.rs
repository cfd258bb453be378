//! The producer library's headers. Handles are structs of one `u32`.

use std::os::raw::{c_char, c_int, c_uint, c_void};

use crate::library::c_functions;
use crate::{
    Accel, Category, Combine, Context, Counter, Effect, Gauge, Keep, Kernel, Range, Timer,
};

pub type Text = *const c_char;

pub const UNKNOWN: u64 = u64::MAX;
pub const SPAN_DETACHED: c_uint = 0x4;
pub const SPAN_ASYNC: c_uint = 0x24;

#[repr(C)]
pub struct Label {
    pub key: Text,
    pub value: Text,
}

#[repr(C)]
pub struct Settings {
    pub size: usize,
    pub directory: Text,
    pub job: Text,
    pub keep: Keep,
    pub group_readable: bool,
    pub segment_bytes: u64,
    pub max_metrics: u64,
    pub max_threads: u64,
    pub launch_ring_bytes: u64,
    pub record_ring_bytes: u64,
    pub max_span_depth: u64,
    pub max_storages: u64,
    pub max_rows: u64,
}

#[repr(C)]
pub struct Options {
    pub size: usize,
    pub unit: Text,
    pub help: Text,
    pub labels: *const Label,
    pub label_count: usize,
    pub higher_is_better: bool,
    pub saturating: bool,
    pub combine: Combine,
    pub by_span: bool,
}

#[repr(C)]
#[derive(Debug, Default)]
pub struct Span {
    pub id: u64,
    pub parent: u64,
    start_ns: u64,
    opaque: [u64; 2],
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    opaque: [u64; 2],
}

#[repr(C)]
pub struct Launch {
    pub size: usize,
    pub values: *const u64,
    pub value_count: usize,
    pub start_ns: u64,
    pub duration_ns: u64,
    pub device: u64,
    pub stream: u64,
    pub span: u64,
    pub tid: u64,
    pub path: u64,
}

#[repr(C)]
pub struct StreamEvent {
    pub size: usize,
    pub name: Text,
    pub bytes: u64,
    pub start_ns: u64,
    pub duration_ns: u64,
    pub device: u64,
    pub stream: u64,
    pub span: u64,
    pub tid: u64,
}

#[repr(C)]
pub struct Observer {
    pub context: *const c_void,
    pub observe: *const c_void,
}

#[repr(C)]
pub struct Op {
    pub size: usize,
    pub name: Text,
    pub inputs: *const Text,
    pub input_count: usize,
    pub output: Text,
    pub shape: *const u64,
    pub rank: usize,
    pub dtype: Text,
    pub device: Text,
    pub time_ns: u64,
    pub duration_ns: u64,
    pub input_dense_bytes: u64,
    pub output_dense_bytes: u64,
}

#[repr(C)]
pub struct Tensor {
    pub size: usize,
    pub tensor_id: Text,
    pub label: Text,
    pub shape: *const u64,
    pub rank: usize,
    pub dtype: Text,
    pub device: Text,
    pub requires_grad: bool,
    pub category: Category,
    pub dense_bytes: u64,
}

#[repr(C)]
pub struct Memory {
    pub size: usize,
    pub storage_id: Text,
    pub device: Text,
    pub tensor_id: Text,
    pub op_name: Text,
    pub shape: *const u64,
    pub rank: usize,
    pub dtype: Text,
    pub category: Category,
    pub bytes: u64,
    pub time_ns: u64,
}

#[repr(C)]
pub struct DeviceInterval {
    pub size: usize,
    pub device: Text,
    pub stream: Text,
    pub clock: Text,
    pub backend: Text,
    pub start_ns: u64,
    pub duration_ns: u64,
}

#[repr(C)]
pub struct DeviceMemory {
    pub size: usize,
    pub device: Text,
    pub used_bytes: u64,
    pub free_bytes: u64,
    pub reserved_bytes: u64,
    pub capacity_bytes: u64,
    pub time_ns: u64,
}

#[repr(C)]
pub enum FieldType {
    Uint,
    Int,
    Double,
    Bool,
    Text,
    Uints,
    Texts,
}

#[repr(C)]
pub union FieldValue {
    pub uint: u64,
    pub sint: i64,
    pub real: f64,
    pub flag: bool,
    pub text: Text,
    pub uints: *const u64,
    pub texts: *const Text,
}

#[repr(C)]
pub struct Field {
    pub key: Text,
    pub kind: FieldType,
    pub count: usize,
    pub value: FieldValue,
}

c_functions! {
    in "libtelemetry.so.2", then locate_cells;

    pub fn telem_init(name: Text, settings: *const Settings) -> c_int;
    pub fn telem_status() -> c_int;
    pub fn telem_now_ns() -> u64;
    pub fn telem_thread_name(tid: u32, name: Text);
    pub fn telem_session_begin(label: Text) -> c_int;

    pub fn telem_counter_register(name: Text, options: *const Options) -> Counter;
    pub fn telem_gauge_register(name: Text, options: *const Options) -> Gauge;
    pub fn telem_timer_register(name: Text, options: *const Options) -> Timer;
    pub fn telem_counter_add(counter: Counter, amount: u64);
    pub fn telem_counter_add_in(counter: Counter, amount: u64, path: u64);
    pub fn telem_gauge_set(gauge: Gauge, value: f64);
    pub fn telem_gauge_add(gauge: Gauge, amount: f64);
    pub fn telem_timer_record(timer: Timer, duration_ns: u64);
    pub fn telem_timer_record_in(timer: Timer, duration_ns: u64, path: u64);

    pub fn telem_span_begin(timer: Timer) -> Span;
    pub fn telem_span_begin_as(timer: Timer, flags: c_uint) -> Span;
    pub fn telem_mark_begin(label: Text, flags: c_uint) -> Span;
    pub fn telem_mark_instant(label: Text);
    pub fn telem_span_end(span: &mut Span) -> bool;
    pub fn telem_span_end_at(span: &mut Span, end_ns: u64) -> bool;
    pub fn telem_span_cancel(span: &mut Span);
    pub fn telem_span_close(
        span: &mut Span,
        kind: Text,
        fields: *const Field,
        count: usize,
        effect: Effect,
    ) -> bool;
    pub fn telem_span_elapsed_ns(span: &Span) -> u64;
    pub fn telem_span_current() -> u64;
    pub fn telem_span_path() -> u64;
    pub fn telem_span_context(span: &Span) -> Context;
    pub fn telem_context_current() -> Context;
    pub fn telem_context_enter(context: Context) -> Entry;
    pub fn telem_context_leave(entry: Entry);

    pub fn telem_kernel_register_with(
        name: Text,
        precision: Text,
        shape_keys: *const Text,
        tuning_keys: *const Text,
        options: *const Options,
    ) -> Kernel;
    pub fn telem_kernel_launch(kernel: Kernel, values: *const u64, count: usize, duration_ns: u64);
    pub fn telem_kernel_record(kernel: Kernel, launch: &Launch);
    pub fn telem_kernel_submitted(kernel: Kernel);
    pub fn telem_stream_event_record(event: &StreamEvent);

    pub fn telem_accel_register(accel: &mut Accel, labels: *const Label, count: usize) -> c_int;
    pub fn telem_accel_bind_group(accel: &Accel, layout: Text, hits: u64, misses: u64);
    pub fn telem_accel_submit(accel: &Accel, ranges: *const Range, count: usize);

    pub fn telem_phase_start(observer: Observer) -> u64;
    pub fn telem_phase_record(observer: Observer, phase: Text, start_ns: u64) -> c_int;
    pub fn telem_phase_record_elapsed(observer: Observer, phase: Text, elapsed_ns: u64) -> c_int;

    pub fn telem_op_record(op: &Op);
    pub fn telem_tensor_record(tensor: &Tensor);
    pub fn telem_memory_alloc(memory: &Memory);
    pub fn telem_memory_free(memory: &Memory);
    pub fn telem_device_interval_record(interval: &DeviceInterval);
    pub fn telem_device_memory_record(memory: &DeviceMemory);
    pub fn telem_custom_record(
        kind: Text,
        fields: *const Field,
        count: usize,
        effect: Effect,
    ) -> bool;
}
