# Cargo's programs cannot load sanitized libraries.
pytest_tests += {
  'rust': {'path': files('test_rust.py'), 'suite': 'release', 'timeout': 900,
    'depends': [libtelemetry, examples['compile_phases'], examples['provider'], examples['tensors']]},
  'rust-loading': {'path': files('test_loading.py'), 'suite': 'release', 'depends': [libtelemetry]},
  'rust-targets': {'path': files('test_targets.py'), 'suite': 'heavy'},
}
