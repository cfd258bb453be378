pytest_tests += {'gunicorn': {'path': meson.current_source_dir(), 'suite': 'heavy', 'timeout': 900,
  'depends': get_variable('package_targets', [])}}
