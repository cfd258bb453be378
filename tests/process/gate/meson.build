adapter_modules = 'opencl' in adapters ? [adapters['opencl']] : []

pytest_tests += {
  'gate': {
    'path': meson.current_source_dir(),
    'depends': [examples['matrices'], examples['iterations']] + adapter_modules,
  },
}
