pytest_tests += {'circles': {'path': meson.current_source_dir()}}
