public_include = include_directories('include')
install_subdir('include/telemetry', install_dir: get_option('includedir'),
  exclude_files: with_tools ? [] : ['reader.h', 'google_benchmark.hpp'],
  exclude_directories: with_tools ? [] : ['reader'])

subdir('record')
if with_tools
  subdir('plumbing')
  subdir('read')
endif
subdir('packaging')
