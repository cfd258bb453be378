# Each source listed below becomes BUILD/tests/bench/NAME. See harness/__init__.py.
add_languages('cpp', native: false)

bench_dep = declare_dependency(
  link_with: static_library('harness', 'harness/bench.c', dependencies: reader_dep),
  dependencies: [telemetry_dep, reader_dep, threads_dep, math_dep])

# What a program needs besides bench_dep.
bench_peers = {
  'serve': [dependency('prometheus-cpp-core'), telem_lib_dep],
}

foreach source : ['ageing.c', 'dashboard.c',
  'deciding.c', 'footprint.c', 'hosts.c', 'rust.c', 'snapshots.c', 'startup.c',
  'timeline.c', 'top.c', 'serve.cpp']
  name = fs.stem(source)
  executable(name, source, dependencies: [bench_dep, bench_peers.get(name, [])],
    override_options: ['cpp_std=c++17'])
endforeach

shared_module('site-loops', 'sites/loops.c', dependencies: telemetry_dep)

subdir('cuda')
subdir('recording')
subdir('vulkan')
