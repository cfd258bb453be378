test_programs += {'cli-producer': {'sources': files('producer.c'),
  'dependencies': [telemetry_dep, threads_dep]}}
pytest_tests += {'cli': {'path': meson.current_source_dir(),
  'depends': [examples['matrices'], manual_targets]}}
