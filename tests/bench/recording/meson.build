executable('recording', 'main.c', 'clock.c', 'counters.c', 'launches.c', 'mutex_list.c', 'off.c',
  'prometheus.cpp', 'samples.c', 'spans.c', 'timers.c', 'timing.c', 'tracepoints.c',
  'watched.c',
  include_directories: '..',
  dependencies: [bench_dep, dependency('lttng-ust'), dependency('prometheus-cpp-core'),
    cc.find_library('pcp_mmv'), cc.find_library('pcp')],
  override_options: ['cpp_std=c++17'])
