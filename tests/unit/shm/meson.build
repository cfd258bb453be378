criterion_tests += {'shm': {
  'sources': files('histogram_test.c', 'pair_test.c', 'record_test.c', 'ring_test.c', 'stack_test.c'),
  'dependencies': [shm_dep],
}}
