test_programs += {'jobs-member': {'sources': files('member.c', 'sandbox.c'),
  'dependencies': [telemetry_dep, threads_dep, dependency('dl')]}}
test_programs += {'jobs-churn': {'sources': files('churn.c'),
  'dependencies': [telemetry_dep, reader_dep]}}
pytest_tests += {
  'jobs': {'path': files('test_ledger.py', 'test_readers.py', 'test_room.py', 'test_sandboxes.py'),
    'depends': get_variable('package_targets', [])},
  'jobs-folding': {'path': files('test_folding.py'), 'suite': ['peers', 'soaked'], 'timeout': 900,
    'depends': get_variable('package_targets', [])},
  'jobs-windows': {'path': files('test_windows.py'), 'suite': ['peers', 'soaked'], 'timeout': 900},
}
