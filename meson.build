project('libtelemetry', 'c',
  version: '1.0.0',
  meson_version: '>=1.0.0',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes',
  '-Wformat=2', '-Wno-format-nonliteral', '-Wvla', language: 'c')

root_include = include_directories('.')
threads_dep = dependency('threads')
fs = import('fs')
pkgconfig = import('pkgconfig')
with_tools = get_option('tools').disable_auto_if(meson.is_subproject()).allowed()

subdir('shm')
subdir('libtelemetry')

if with_tools
  math_dep = cc.find_library('m')
  subdir('tools/telem')
  subdir('tools/adapters')
  subdir('tools/python')
  subdir('docs')
  subdir('tests')
endif
