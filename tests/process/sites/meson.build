sites_depends = [python_adapter_files, adapters['python'], get_variable('package_targets', [])]
pytest_tests += {
  'sites': {'path': files('test_failures.py', 'test_frames.py', 'test_harm.py',
    'test_site_rows.py'),
    'depends': sites_depends},
  'sites-pythons': {'path': files('test_pythons.py'), 'suite': 'heavy',
    'depends': sites_depends},
  'sites-frameworks': {'path': files('test_frameworks.py'), 'suite': 'peers',
    'depends': [sites_depends, adapters.get('opencl', []), adapters.get('cupti', [])]},
}
