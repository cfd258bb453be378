pytest_tests += {'llama': {'path': meson.current_source_dir(), 'depends': vulkan_test_targets,
  'suite': 'heavy', 'timeout': 600}}
