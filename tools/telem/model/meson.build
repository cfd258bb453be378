telem_sources += files(
  'collectives.c',
  'detached.c',
  'devices.c',
  'figures.c',
  'folds.c',
  'follower.c',
  'groups.c',
  'history.c',
  'history_period.c',
  'hosts.c',
  'member.c',
  'open_spans.c',
  'position.c',
  'processes.c',
  'rank_set.c',
  'ranks.c',
  'record.c',
  'spread.c',
  'stall.c',
  'torch.c',
  'usual.c',
  'verdict.c',
  'verdict_take.c',
)

subdir('rules')
subdir('dashboard')
