json_dep = dependency('json-c')
reader_sources = files(run_command('sh', '-c', 'cd "$0" && ls *.c',
  meson.current_source_dir(), check: true).stdout().split())
reader_map = meson.current_source_dir() / 'reader.map'

libreader = shared_library('telemetry-reader', reader_sources,
  version: meson.project_version(),
  include_directories: [public_include, root_include],
  dependencies: [shm_dep, json_dep, threads_dep],
  gnu_symbol_visibility: 'hidden',
  # nodelete: the SIGBUS handler stays installed after a dlclose().
  link_args: ['-Wl,--version-script=' + reader_map, '-Wl,-z,nodelete'],
  link_depends: 'reader.map',
  install: true)

reader_dep = declare_dependency(include_directories: public_include, link_with: libreader)
meson.override_dependency('telemetry-reader', reader_dep)

pkgconfig.generate(libreader,
  name: 'telemetry-reader',
  description: 'Reads what programs record with libtelemetry')
