test_programs += {'top-producer': {'sources': files('producer.c'), 'dependencies': [telemetry_dep]}}
pytest_tests += {'top': {'path': meson.current_source_dir()}}
