telem_sources += files(
  'frame.c',
  'keys.c',
  'spans.c',
  'tables.c',
  'terminal.c',
  'view.c',
)
