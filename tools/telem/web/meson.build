telem_sources += files(
  'api_charts.c',
  'api_processes.c',
  'api_status.c',
  'api_tables.c',
  'api_tiles.c',
  'api_timeline.c',
  'api_values.c',
  'api_view.c',
  'kept_rows.c',
  'listener.c',
  'pause.c',
  'peer.c',
  'request.c',
  'ring_reading.c',
  'routes.c',
  'server.c',
  'short_names.c',
  'site.c',
  'timeline.c',
)

page_files = files(
  'page/api.js',
  'page/app.js',
  'page/chart.js',
  'page/charts.js',
  'page/dom.js',
  'page/icon.svg',
  'page/index.html',
  'page/query.js',
  'page/rings.js',
  'page/scales.js',
  'page/status.js',
  'page/style.css',
  'page/table.js',
  'page/theme.js',
  'page/timeline.js',
  'page/timeline_paint.js',
  'page/tracks.js',
  'page/units.js',
)

# With no name, this is the Python that runs Meson.
meson_python = import('python').find_installation()

telem_sources += custom_target('assets',
  input: page_files,
  output: 'assets.c',
  command: [meson_python, files('embed.py'), '@OUTPUT@', '@INPUT@'])
