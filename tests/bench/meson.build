# Every NAME.c or NAME.cpp here becomes BUILD/tests/bench/NAME. See harness/__init__.py.
add_languages('cpp', native: false)

bench_dep = declare_dependency(
  link_with: static_library('harness', 'harness/bench.c', dependencies: reader_dep),
  dependencies: [telemetry_dep, reader_dep, threads_dep, math_dep])

# What a program needs besides bench_dep.
bench_peers = {
  'serve': [dependency('prometheus-cpp-core'), telem_lib_dep],
}

foreach source : run_command('find', '.', '-maxdepth', '1', '-name', '*.c', '-o', '-maxdepth', '1',
    '-name', '*.cpp', check: true).stdout().split()
  name = fs.stem(source)
  executable(name, source, dependencies: [bench_dep, bench_peers.get(name, [])],
    override_options: ['cpp_std=c++17'])
endforeach

subdir('recording')
