//! launches crate|adapter: three OpenCL launches inside a span. The word says which of the two
//! loads the library first.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

type Object = *mut c_void;
type Absent = *const c_void;

#[link(name = "OpenCL")]
extern "C" {
    fn clGetPlatformIDs(room: u32, platform: &mut Object, _: Absent) -> i32;
    fn clGetDeviceIDs(of: Object, kind: u64, room: u32, device: &mut Object, _: Absent) -> i32;
    fn clCreateContext(_: Absent, n: u32, of: &Object, _: Absent, _: Absent, _: Absent) -> Object;
    fn clCreateCommandQueue(context: Object, device: Object, flags: u64, _: Absent) -> Object;
    fn clCreateProgramWithSource(of: Object, n: u32, text: &&u8, _: Absent, _: Absent) -> Object;
    fn clBuildProgram(program: Object, n: u32, _: Absent, _: Absent, _: Absent, _: Absent) -> i32;
    fn clCreateKernel(program: Object, name: *const u8, _: Absent) -> Object;
    fn clEnqueueTask(queue: Object, kernel: Object, waits: u32, _: Absent, _: Absent) -> i32;
    fn clFinish(queue: Object) -> i32;
}

fn main() {
    const ANY_DEVICE: u64 = 0xffff_ffff;

    if std::env::args().any(|word| word == "crate") {
        telem::status().unwrap();
    }
    let (mut platform, mut device) = (null_mut(), null_mut());
    let source = b"kernel void idle(void) {}\0";
    unsafe {
        assert_eq!(clGetPlatformIDs(1, &mut platform, null()), 0);
        assert_eq!(clGetDeviceIDs(platform, ANY_DEVICE, 1, &mut device, null()), 0);
        let context = clCreateContext(null(), 1, &device, null(), null(), null());
        let queue = clCreateCommandQueue(context, device, 0, null());
        let program = clCreateProgramWithSource(context, 1, &&source[0], null(), null());
        assert_eq!(clBuildProgram(program, 0, null(), null(), null(), null()), 0);
        let kernel = clCreateKernel(program, b"idle\0".as_ptr(), null());

        let _step = telem::span!("step");
        for _ in 0..3 {
            assert_eq!(clEnqueueTask(queue, kernel, 0, null(), null()), 0);
        }
        assert_eq!(clFinish(queue), 0);
    }
}
