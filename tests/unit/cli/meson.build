criterion_tests += {'cli-units': {
  'sources': files('arguments_test.c', 'breakdowns_test.c', 'escape_test.c', 'table_test.c',
    'units_test.c'),
  'dependencies': [telem_lib_dep]}}
