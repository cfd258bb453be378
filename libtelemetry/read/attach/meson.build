reader_sources += files('absence.c', 'arrivals.c', 'attach.c', 'claims.c', 'clocks.c',
  'directory.c', 'dropped.c', 'folder.c', 'hold.c', 'jobs.c', 'join.c', 'maps.c', 'pasts.c',
  'reader.c', 'refresh.c', 'roll.c', 'runs.c', 'scan.c', 'segment.c', 'segment_open.c',
  'segment_state.c', 'selection.c', 'spool.c')
