criterion_tests += {
  'serve': {'sources': files('server_test.c'), 'dependencies': [telem_lib_dep]},
}
