pytest_tests += {'model': {'path': meson.current_source_dir(), 'suite': 'proofs', 'timeout': 900}}
