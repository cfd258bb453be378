pytest_tests += {
  'folder': {'path': files('test_folder.py')},
  'launchers': {'path': files('test_launchers.py'), 'suite': 'heavy', 'timeout': 900,
    'depends': [python_adapter_files, adapters['torch']]},
}
