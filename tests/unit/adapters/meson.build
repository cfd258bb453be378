criterion_tests += {'adapter-parts': {
  'sources': files('busy.c', 'clock.c', 'names.c', 'range_map.c'),
  'include_directories': [adapter_include, root_include],
  'link_with': adapter_common,
  'dependencies': [telemetry_dep],
}}
