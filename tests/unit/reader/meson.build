criterion_tests += {'snapshot-json': {
  'sources': files('arithmetic_test.c', 'folded_test.c', 'incomplete_test.c', 'json_test.c', 'large_test.c'),
  'dependencies': [reader_dep, shm_dep],
  'c_args': ['-DDOCS="@0@"'.format(meson.project_source_root() / 'docs')],
}}
