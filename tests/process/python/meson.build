if is_variable('package_dir')
  package_depends = [libtelemetry, libreader] + package_targets
  pytest_tests += {
    'python': {'depends': package_depends, 'path': files('test_following.py',
      'test_interpreters.py', 'test_package.py', 'test_pytest_plugin.py', 'test_reading.py',
      'test_recording.py', 'test_threads.py')},
    'python-server': {'path': files('test_server.py'), 'suite': 'heavy',
      'depends': package_depends + adapter_test_targets},
    'python-compiled': {'path': files('test_compiled.py'), 'suite': 'heavy', 'timeout': 900,
      'depends': package_depends},
  }
endif
