//! Records of ops, tensors, memory and device time, and of the caller's own kind. Each is tied to
//! the thread's innermost open span. What is `None` stays absent, and never reads as 0.

use std::mem::size_of;
use std::ptr;
use std::time::Duration;

use crate::ffi::{self, FieldType, FieldValue};
use crate::process::is_recording;
use crate::text::{nanoseconds, or_unknown, Strings};

/// What a tensor or storage is for.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Category {
    /// Anything else.
    #[default]
    Other,
    /// Weights.
    Parameter,
    /// Results of the forward pass.
    Activation,
    /// Results of the backward pass.
    Gradient,
    /// An optimizer's state.
    Optimizer,
}

/// An operation on tensors. Ops get totals by name, type, shape and span, as kernels do.
///
/// ```
/// let duration = Some(std::time::Duration::from_micros(90));
/// telem::Op { name: "matmul", shape: Some(&[256, 1024]), duration, ..Default::default() }.record();
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Op<'a> {
    /// Required.
    pub name: &'a str,
    /// The ids of the tensors that it read.
    pub inputs: &'a [&'a str],
    /// The id of the tensor that it made.
    pub output: Option<&'a str>,
    /// Of its output. A scalar's is empty.
    pub shape: Option<&'a [usize]>,
    /// Such as `f32`.
    pub dtype: Option<&'a str>,
    /// Such as `cuda:0`.
    pub device: Option<&'a str>,
    /// Its start, on the time line of [`now_ns`](crate::now_ns). `None`: it ended just now.
    pub time_ns: Option<u64>,
    /// How long it took.
    pub duration: Option<Duration>,
    /// The size of its inputs, were they dense.
    pub input_dense_bytes: Option<u64>,
    /// The same for its output.
    pub output_dense_bytes: Option<u64>,
}

/// A tensor, for the trace.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tensor<'a> {
    /// As ops and storages name it.
    pub tensor_id: Option<&'a str>,
    /// A name for people.
    pub label: Option<&'a str>,
    /// A scalar's is empty.
    pub shape: Option<&'a [usize]>,
    /// Such as `f32`.
    pub dtype: Option<&'a str>,
    /// Such as `cuda:0`.
    pub device: Option<&'a str>,
    /// Whether a gradient is kept for it.
    pub requires_grad: bool,
    /// What it is for.
    pub category: Category,
    /// Its size, were it dense.
    pub dense_bytes: Option<u64>,
}

/// A storage. Its allocs and frees also keep the gauges of live and peak memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct Memory<'a> {
    /// Required. With `device`, it identifies the storage.
    pub storage_id: &'a str,
    /// Required.
    pub device: &'a str,
    /// Required for an alloc.
    pub bytes: Option<u64>,
    /// What it is for.
    pub category: Category,
    /// The tensor that it holds.
    pub tensor_id: Option<&'a str>,
    /// The op that made it.
    pub op_name: Option<&'a str>,
    /// That tensor's.
    pub shape: Option<&'a [usize]>,
    /// That tensor's.
    pub dtype: Option<&'a str>,
    /// On the time line of [`now_ns`](crate::now_ns). `None`: now.
    pub time_ns: Option<u64>,
}

/// Busy time on a device's own clock, which readers never mix with the host's.
#[derive(Clone, Copy, Debug, Default)]
pub struct DeviceInterval<'a> {
    /// Such as `cuda:0`.
    pub device: &'a str,
    /// The stream or queue.
    pub stream: Option<&'a str>,
    /// Names the clock. Only intervals on one clock are compared.
    pub clock: Option<&'a str>,
    /// What measured it.
    pub backend: Option<&'a str>,
    /// On that clock.
    pub start_ns: u64,
    /// How long the device was busy.
    pub duration: Duration,
}

/// What the driver says of a device's memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct DeviceMemory<'a> {
    /// Such as `cuda:0`.
    pub device: &'a str,
    /// In use.
    pub used_bytes: Option<u64>,
    /// Still to be had.
    pub free_bytes: Option<u64>,
    /// Held by an allocator.
    pub reserved_bytes: Option<u64>,
    /// All that there is.
    pub capacity_bytes: Option<u64>,
    /// On the time line of [`now_ns`](crate::now_ns). `None`: now.
    pub time_ns: Option<u64>,
}

struct Shape(Option<Vec<u64>>);

impl Shape {
    fn new(sizes: Option<&[usize]>) -> Self {
        Self(sizes.map(|sizes| sizes.iter().map(|&size| size as u64).collect()))
    }

    fn sizes(&self) -> *const u64 {
        self.0.as_ref().map_or(ptr::null(), Vec::as_ptr)
    }

    fn rank(&self) -> usize {
        self.0.as_ref().map_or(0, Vec::len)
    }
}

impl Op<'_> {
    /// Records it.
    #[inline]
    pub fn record(&self) {
        if !is_recording() {
            return;
        }
        let mut strings = Strings::default();
        let inputs = strings.list(self.inputs);
        let shape = Shape::new(self.shape);
        let op = ffi::Op {
            size: size_of::<ffi::Op>(),
            name: strings.add(self.name),
            inputs: if self.inputs.is_empty() { ptr::null() } else { inputs.as_ptr() },
            input_count: self.inputs.len(),
            output: strings.optional(self.output),
            shape: shape.sizes(),
            rank: shape.rank(),
            dtype: strings.optional(self.dtype),
            device: strings.optional(self.device),
            time_ns: or_unknown(self.time_ns),
            duration_ns: or_unknown(self.duration.map(nanoseconds)),
            input_dense_bytes: or_unknown(self.input_dense_bytes),
            output_dense_bytes: or_unknown(self.output_dense_bytes),
        };
        // SAFETY: all that it points to outlives the call.
        unsafe { ffi::telem_op_record(&op) }
    }
}

impl Tensor<'_> {
    /// Records it.
    #[inline]
    pub fn record(&self) {
        if !is_recording() {
            return;
        }
        let mut strings = Strings::default();
        let shape = Shape::new(self.shape);
        let tensor = ffi::Tensor {
            size: size_of::<ffi::Tensor>(),
            tensor_id: strings.optional(self.tensor_id),
            label: strings.optional(self.label),
            shape: shape.sizes(),
            rank: shape.rank(),
            dtype: strings.optional(self.dtype),
            device: strings.optional(self.device),
            requires_grad: self.requires_grad,
            category: self.category,
            dense_bytes: or_unknown(self.dense_bytes),
        };
        // SAFETY: all that it points to outlives the call.
        unsafe { ffi::telem_tensor_record(&tensor) }
    }
}

impl Memory<'_> {
    /// Records its alloc. A storage that is already live counts once.
    #[inline]
    pub fn alloc(&self) {
        self.record(ffi::telem_memory_alloc);
    }

    /// Records its free, which takes back the bytes and category of its alloc.
    #[inline]
    pub fn free(&self) {
        self.record(ffi::telem_memory_free);
    }

    #[inline]
    fn record(&self, call: unsafe fn(&ffi::Memory)) {
        if !is_recording() {
            return;
        }
        let mut strings = Strings::default();
        let shape = Shape::new(self.shape);
        let memory = ffi::Memory {
            size: size_of::<ffi::Memory>(),
            storage_id: strings.add(self.storage_id),
            device: strings.add(self.device),
            tensor_id: strings.optional(self.tensor_id),
            op_name: strings.optional(self.op_name),
            shape: shape.sizes(),
            rank: shape.rank(),
            dtype: strings.optional(self.dtype),
            category: self.category,
            bytes: or_unknown(self.bytes),
            time_ns: or_unknown(self.time_ns),
        };
        // SAFETY: all that it points to outlives the call.
        unsafe { call(&memory) }
    }
}

impl DeviceInterval<'_> {
    /// Records it.
    #[inline]
    pub fn record(&self) {
        if !is_recording() {
            return;
        }
        let mut strings = Strings::default();
        let interval = ffi::DeviceInterval {
            size: size_of::<ffi::DeviceInterval>(),
            device: strings.add(self.device),
            stream: strings.optional(self.stream),
            clock: strings.optional(self.clock),
            backend: strings.optional(self.backend),
            start_ns: self.start_ns,
            duration_ns: nanoseconds(self.duration),
        };
        // SAFETY: `strings` outlives the call.
        unsafe { ffi::telem_device_interval_record(&interval) }
    }
}

impl DeviceMemory<'_> {
    /// Records it.
    #[inline]
    pub fn record(&self) {
        if !is_recording() {
            return;
        }
        let mut strings = Strings::default();
        let memory = ffi::DeviceMemory {
            size: size_of::<ffi::DeviceMemory>(),
            device: strings.add(self.device),
            used_bytes: or_unknown(self.used_bytes),
            free_bytes: or_unknown(self.free_bytes),
            reserved_bytes: or_unknown(self.reserved_bytes),
            capacity_bytes: or_unknown(self.capacity_bytes),
            time_ns: or_unknown(self.time_ns),
        };
        // SAFETY: `strings` outlives the call.
        unsafe { ffi::telem_device_memory_record(&memory) }
    }
}

/// What a record of your own kind did.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It only looked.
    Observed,
    /// It changed something, so by default the segment outlives the process.
    Changed,
}

/// The value of a field in a record of your own kind.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Value<'a> {
    Uint(u64),
    Int(i64),
    Float(f64),
    Bool(bool),
    Text(&'a str),
    Uints(&'a [u64]),
    Texts(&'a [&'a str]),
}

/// The pointers that `call` is given are valid until it returns.
pub(crate) fn with_fields(
    kind: &str,
    fields: &[(&str, Value)],
    call: impl FnOnce(ffi::Text, &[ffi::Field]) -> bool,
) -> bool {
    let mut strings = Strings::default();
    let mut lists = Vec::new();
    let convert = |&(key, value): &(&str, Value)| {
        let (kind, count, value) = match value {
            Value::Uint(uint) => (FieldType::Uint, 0, FieldValue { uint }),
            Value::Int(sint) => (FieldType::Int, 0, FieldValue { sint }),
            Value::Float(real) => (FieldType::Double, 0, FieldValue { real }),
            Value::Bool(flag) => (FieldType::Bool, 0, FieldValue { flag }),
            Value::Text(text) => (FieldType::Text, 0, FieldValue { text: strings.add(text) }),
            Value::Uints(list) => {
                (FieldType::Uints, list.len(), FieldValue { uints: list.as_ptr() })
            }
            Value::Texts(list) => {
                lists.push(strings.list(list));
                let texts = lists[lists.len() - 1].as_ptr();
                (FieldType::Texts, list.len(), FieldValue { texts })
            }
        };
        ffi::Field { key: strings.add(key), kind, count, value }
    };
    let fields: Vec<_> = fields.iter().map(convert).collect();
    call(strings.add(kind), &fields)
}

/// Leaves a record of your own `kind`. False if nothing was recorded.
///
/// ```
/// use telem::{Effect, Value};
///
/// assert!(telem::record("cache", &[("hit", Value::Bool(true))], Effect::Observed));
/// ```
#[inline]
pub fn record(kind: &str, fields: &[(&str, Value)], effect: Effect) -> bool {
    // SAFETY: see with_fields().
    is_recording()
        && with_fields(kind, fields, |kind, fields| unsafe {
            ffi::telem_custom_record(kind, fields.as_ptr(), fields.len(), effect)
        })
}
