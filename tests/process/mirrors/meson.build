pytest_tests += {'mirrors': {'path': meson.current_source_dir()}}
