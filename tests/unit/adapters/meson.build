criterion_tests += {'adapter-parts': {
  'sources': files('clock.c', 'names.c', 'range_map.c', '../../../tools/adapters/opencl/clock.c'),
  'include_directories': adapter_include,
  'link_with': adapter_common,
  'dependencies': [telemetry_dep],
}}
