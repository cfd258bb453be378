google_benchmark_dep = dependency('benchmark', required: false)
if google_benchmark_dep.found() and add_languages('cpp', required: false, native: false)
  test_programs += {'googlebench-suite': {
    'sources': files('suite.cpp'),
    'dependencies': [telemetry_dep, reader_dep, google_benchmark_dep, threads_dep],
    'override_options': ['cpp_std=c++11'],
  }}
endif
pytest_tests += {'googlebench': {'path': meson.current_source_dir(), 'suite': 'peers'}}
