project('libtelemetry', 'c',
  version: '2.0.0',
  # For the producer library. The rest needs Meson 1.0.
  meson_version: '>=0.61.0',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes',
  '-Wformat=2', '-Wno-format-nonliteral', '-Wvla', language: 'c')

root_include = include_directories('.')
threads_dep = dependency('threads')
fs = import('fs')
# Followed by two folders, prints the path from the first to the second.
relative_to = ['realpath', '--canonicalize-missing', '--no-symlinks', '--relative-to']
with_tools = get_option('tools').disable_auto_if(meson.is_subproject()).allowed()
assert(not with_tools or meson.version().version_compare('>=1.0.0'),
  'all but the producer library needs Meson 1.0; for that alone, add -Dtools=disabled')

subdir('shm')
subdir('libtelemetry')

if with_tools and meson.version().version_compare('>=1.0.0')
  math_dep = cc.find_library('m')
  subdir('tools/telem')
  subdir('tools/adapters')
  subdir('tools/python')
  subdir('docs')
  subdir('tests')
endif
