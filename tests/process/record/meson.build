test_programs += {
  'record-producer': {'sources': files('producer.c'), 'dependencies': [telemetry_dep]},
  'record-loader': {'sources': files('loader.c'), 'dependencies': [threads_dep, dependency('dl')]},
}

# Its counter also shows that the inline add works in the assembler's other syntax.
record_plugin = shared_module('record-plugin', 'plugin.c', dependencies: telemetry_dep,
  c_args: cc.get_supported_arguments('-masm=intel'))

criterion_tests += {'record': {
  'sources': files('own.c', 'clock_test.c', 'context_test.c', 'fork_test.c', 'life_test.c', 'loss_test.c',
    'quick_test.c', 'registry_test.c', 'rings_test.c', 'rows_property_test.c', 'rows_test.c',
    'space_test.c', 'storages_test.c', 'structs_test.c', 'threads_test.c'),
  'dependencies': [telemetry_dep, reader_dep, threads_dep],
  'c_args': ['-DPLUGIN_PATH="@0@"'.format(record_plugin.full_path())],
  'depends': [record_plugin],
}}
