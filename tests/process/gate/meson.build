pytest_tests += {
  'gate': {
    'path': meson.current_source_dir(),
    'depends': [examples['matrices'], examples['iterations']],
  },
}
