test_programs += {'reader-producer': {
  'sources': files('producer.c'),
  'dependencies': [telemetry_dep, threads_dep],
}}

criterion_tests += {'reader': {
  'sources': files('script.c', 'again_test.c', 'damage_test.c', 'events_test.c', 'figures_test.c', 'load_test.c',
    'loss_test.c', 'moved_test.c', 'property_test.c', 'rows_test.c',
    'target_test.c', 'window_test.c'),
  'dependencies': [telemetry_dep, reader_dep, math_dep],
  'depends': [examples['windows']],
}}
