json_dep = dependency('json-c')
reader_sources = files(
  'arena.c', 'baseline.c', 'catalog.c', 'cells.c', 'cleanup.c', 'cursor.c', 'cursor_batch.c',
  'cursor_decode.c', 'cursor_order.c', 'cursor_source.c', 'difference.c', 'directory.c', 'error.c',
  'events.c', 'figures.c', 'guard.c', 'histograms.c', 'json_fields.c', 'json_parse.c',
  'json_read.c', 'json_text.c', 'json_write.c', 'lanes.c', 'lock.c', 'merge.c', 'metric.c',
  'reader.c', 'records.c', 'save.c', 'save_image.c', 'save_lane.c', 'segment.c', 'segment_open.c',
  'selection.c', 'self.c', 'snapshot.c', 'take.c', 'threads.c', 'totals.c', 'window.c')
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
