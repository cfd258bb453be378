test_programs += {
  'format-producer': {'sources': files('producer.c'), 'dependencies': [telemetry_dep, threads_dep]},
  'format-rewrite': {'sources': files('rewrite.c'), 'dependencies': [reader_dep]},
}
pytest_tests += {'format': {'path': meson.current_source_dir()}}
