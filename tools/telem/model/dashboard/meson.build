telem_sources += files(
  'board.c',
  'changes.c',
  'histories.c',
  'kept_sum.c',
  'pace.c',
  'rows.c',
)
