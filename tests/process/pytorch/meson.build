pytest_tests += {
  'python-start': {'path': files('test_start.py'),
    'depends': [python_adapter_files, adapters['torch']]},
  'pytorch': {'path': files('test_steps.py', 'test_ranks.py', 'test_torchrun.py'),
    'suite': 'heavy', 'timeout': 900,
    'depends': [python_adapter_files, adapters['torch'], get_variable('package_targets', [])]},
}
