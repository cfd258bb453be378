reader_sources = files(
  'base/arena.c', 'base/error.c', 'base/guard.c', 'base/sorted.c',
  'metric/arithmetic.c', 'metric/causes.c', 'metric/metric.c', 'metric/rows.c',
  'decode/catalog.c', 'decode/catalog_rows.c',
  'decode/cells.c', 'decode/entry.c', 'decode/events.c', 'decode/failure.c',
  'decode/histograms.c', 'decode/lanes.c',
  'decode/known_cells.c', 'decode/open_spans.c', 'decode/part.c', 'decode/records.c', 'decode/threads.c', 'decode/totals.c',
  'window/baseline.c', 'window/lock.c', 'window/window.c',
  'snapshot/describe.c', 'snapshot/from_gauges.c', 'snapshot/incomplete.c',
  'snapshot/breakdowns.c', 'snapshot/interval.c', 'snapshot/sum.c',
  'snapshot/difference.c', 'snapshot/figures.c', 'snapshot/merge.c',
  'snapshot/by_name.c', 'snapshot/pairing.c', 'snapshot/sites.c', 'snapshot/snapshot.c', 'snapshot/take.c',
  'snapshot/reset.c',
  'fold/census.c', 'fold/choice.c', 'fold/draft.c', 'fold/fold.c', 'fold/garbage.c', 'fold/keeper.c',
  'fold/layout.c', 'fold/past_image.c',
  'json/fields.c', 'json/read.c',
  'json/read_metrics.c', 'json/text.c', 'json/write.c',
  'cursor/batch.c', 'cursor/cursor.c', 'cursor/decode.c', 'cursor/order.c', 'cursor/source.c',
  'save/image.c', 'save/lane.c', 'save/save.c')
subdir('attach')
reader_map = meson.current_source_dir() / 'reader.map'

libreader = shared_library('telemetry-reader', reader_sources,
  version: meson.project_version(),
  include_directories: [public_include, root_include],
  dependencies: [shm_dep, plumbing_dep, threads_dep],
  gnu_symbol_visibility: 'hidden',
  # nodelete: the SIGBUS handler stays installed after a dlclose().
  link_args: ['-Wl,--version-script=' + reader_map, '-Wl,-z,nodelete'],
  link_depends: 'reader.map',
  install: true)

reader_dep = declare_dependency(include_directories: public_include, link_with: libreader)
meson.override_dependency('telemetry-reader', reader_dep)
