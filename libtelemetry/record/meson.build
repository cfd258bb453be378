urcu_dep = dependency('liburcu-cds')
record_map = meson.current_source_dir() / 'libtelemetry.map'

record_sources = files(
  'accel.c', 'accounts.c', 'breakdown.c', 'cells.c', 'clock.c', 'context.c', 'custom.c',
  'detached.c', 'details.c', 'file.c', 'intern.c', 'job.c', 'kernels.c', 'lane.c', 'mapping.c', 'metrics.c', 'name.c',
  'loans.c', 'open_spans.c', 'phase.c', 'private.c',
  'process.c', 'registry.c', 'rings.c', 'row_index.c', 'session.c', 'settings.c', 'space.c',
  'site_names.c', 'sites.c',
  'spans.c', 'start.c', 'storages.c', 'table.c', 'thread.c', 'writer.c')
record_arguments = {
  'include_directories': public_include,
  'dependencies': [shm_dep, urcu_dep, threads_dep],
  'c_args': '-DTELEM_NO_INLINE',
  'gnu_symbol_visibility': 'hidden',
  # nodelete: the destructors of threads outlive a dlclose.
  'link_args': ['-Wl,-z,nodelete', '-Wl,-z,now', '-Wl,-Bsymbolic',
                '-Wl,--version-script=' + record_map],
  'link_depends': record_map,
}
libtelemetry = shared_library('telemetry', record_sources, kwargs: record_arguments,
  version: meson.project_version(), install: true)
