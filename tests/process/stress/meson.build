stress_dep = declare_dependency(dependencies: [telemetry_dep, reader_dep, threads_dep],
  link_with: static_library('stress', 'stress.c', 'workload.c', include_directories: public_include))

foreach name : ['forks', 'kills', 'races']
  test_programs += {'stress-' + name: {'sources': files(name + '.c'), 'dependencies': [stress_dep]}}
endforeach
test_programs += {
  'stress-faults': {'sources': files('faults.c'), 'dependencies': [telemetry_dep, dependency('dl')]},
}

foreach name : ['aarch64', 'crashes', 'faults', 'races']
  pytest_tests += {
    name: {'path': meson.current_source_dir() / 'test_@0@.py'.format(name), 'suite': 'proofs',
           'timeout': 900},
  }
endforeach

# The tests link these into builds of their own; building them here brings them under the linters.
static_library('stress-shims', 'emulated_madvise.c', 'one_mapping.c')
