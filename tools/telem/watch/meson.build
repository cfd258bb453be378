telem_sources += files(
  'action.c',
  'copies.c',
  'intervals.c',
  'print.c',
  'rank_intervals.c',
  'rule_state.c',
)
