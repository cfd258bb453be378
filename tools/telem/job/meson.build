telem_sources += files(
  'adapters.c',
  'caveats.c',
  'folder_writer.c',
  'job.c',
  'launcher.c',
  'renewal.c',
  'signals.c',
  'survivors.c',
  'witness.c',
)
