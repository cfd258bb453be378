verdicts_depends = [python_adapter_files, adapters['python'], get_variable('package_targets', [])]
pytest_tests += {
  'verdicts': {'path': files('test_verdicts.py')},
  'verdicts-screens': {'path': files('test_screens.py'), 'suite': 'peers',
    'depends': verdicts_depends},
  'verdicts-corpus': {'path': files('test_corpus.py'), 'suite': ['peers', 'soaked'], 'timeout': 900,
    'depends': verdicts_depends},
}
