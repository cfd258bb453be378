criterion_tests += {'timeline_units': {
  'sources': files('row_test.c', 'span_tree_test.c'),
  'dependencies': [telem_lib_dep],
}}
