criterion_tests += {'snapshot-json': {
  'sources': files('json_test.c'),
  'dependencies': [reader_dep],
  'c_args': ['-DMANUAL_PAGE="@0@"'.format(meson.project_source_root() / 'docs/snapshot-json.md')],
}}
