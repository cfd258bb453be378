test_programs += {'timeline_scenes': {
  'sources': files('scenes.c', 'scenes_main.c', 'span_scenes.c', 'detail_scenes.c',
    'request_scenes.c'),
  'dependencies': [telemetry_dep, threads_dep],
}}
criterion_tests += {'cursor': {
  'sources': files('cursor_test.c'),
  'dependencies': [telemetry_dep, reader_dep],
}}
pytest_tests += {'timeline': {
  'path': meson.current_source_dir(),
  'depends': [examples['compile_phases'], examples['follow'], examples['provider'],
    examples['tensors']],
}}
