"""A wgpu program that knows nothing of libtelemetry.

--release leaves wgpu's flags alone. --mapped reads the result through a mapping.
"""

import array
import sys

import wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras

STEPS, COUNT, GROUP = 20, 65536, 64
SHADER = """
@group(0) @binding(0) var<storage, read_write> values: array<f32>;
@compute @workgroup_size(64) fn halve(@builtin(global_invocation_id) id: vec3u) {
    values[id.x] *= 0.5;
}
@compute @workgroup_size(64) fn add_one(@builtin(global_invocation_id) id: vec3u) {
    values[id.x] += 1.0;
}
"""

set_instance_extras(backends=["Vulkan"], flags=["Default" if "--release" in sys.argv else "Debug"])
mapped = "--mapped" in sys.argv
device = wgpu.gpu.request_adapter_sync().request_device_sync(
    required_features=["mappable-primary-buffers"] * mapped)
module = device.create_shader_module(code=SHADER)
values = device.create_buffer(size=4 * COUNT,
                              usage="STORAGE|COPY_SRC|COPY_DST" + "|MAP_READ" * mapped)
device.queue.write_buffer(values, 0, array.array("f", [0]) * COUNT)

kernels = []
for label, entry_point in ("scale", "halve"), ("add bias", "add_one"):
    pipeline = device.create_compute_pipeline(
        label=label, layout="auto", compute={"module": module, "entry_point": entry_point})
    kernels.append((pipeline, device.create_bind_group(
        layout=pipeline.get_bind_group_layout(0),
        entries=[{"binding": 0, "resource": {"buffer": values}}])))

for step in range(STEPS):
    encoder = device.create_command_encoder()
    forward = encoder.begin_compute_pass(label="forward")
    for pipeline, bind_group in kernels:
        forward.set_pipeline(pipeline)
        forward.set_bind_group(0, bind_group)
        forward.dispatch_workgroups(COUNT // GROUP)
    forward.end()
    device.queue.submit([encoder.finish()])

if mapped:
    values.map_sync("READ")
    result = values.read_mapped()
else:
    result = device.queue.read_buffer(values)
print(f"{result.cast('f')[-1]:.4f}")
