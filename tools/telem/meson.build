telem_sources = files(
  'analysis/keyed.c', 'analysis/open_spans.c', 'analysis/record.c',
  'cli/arguments.c', 'cli/command.c', 'cli/duration.c', 'cli/help.c', 'cli/interrupt.c',
  'cli/message.c', 'cli/output.c',
  'commands/bench.c', 'commands/check.c', 'commands/compare.c', 'commands/env.c', 'commands/gate.c',
  'commands/gc.c', 'commands/list.c', 'commands/report.c', 'commands/reset.c', 'commands/run.c',
  'commands/save.c', 'commands/serve.c', 'commands/snapshot.c', 'commands/top.c', 'commands/trace.c',
  'format/escape.c', 'format/memory.c', 'format/names.c', 'format/processes.c',
  'format/prometheus.c', 'format/prometheus_names.c', 'format/prometheus_plan.c',
  'format/record_json.c', 'format/snapshot.c', 'format/snapshot_activity.c',
  'format/snapshot_csv.c', 'format/snapshot_figures.c', 'format/snapshot_notes.c', 'format/style.c',
  'format/table.c', 'format/text.c', 'format/unicode.c', 'format/units.c',
  'format/gate/audit.c', 'format/gate/comparison.c', 'format/gate/draft.c', 'format/gate/numbers.c',
  'format/gate/progress.c', 'format/gate/series.c', 'format/gate/verdict.c',
  'gate/amount.c', 'gate/audit.c', 'gate/budget.c', 'gate/comparison.c', 'gate/draft.c',
  'gate/extras.c', 'gate/figure.c', 'gate/lookup.c', 'gate/samples.c', 'gate/series.c',
  'gate/statistics.c',
  'input/text_file.c',
  'job/adapters.c', 'job/job.c', 'job/signals.c',
  'report/busy.c', 'report/copies.c', 'report/print_json.c', 'report/print_text.c',
  'report/report.c', 'report/shapes.c', 'report/span_tree.c', 'report/storages.c',
  'top/activity.c', 'top/frame.c', 'top/keys.c', 'top/process_table.c', 'top/scope.c',
  'top/section_table.c', 'top/terminal.c', 'top/view.c', 'top/watch.c',
  'trace/chrome.c', 'trace/destination.c', 'trace/jsonl.c', 'trace/row.c', 'trace/trace.c',
  'trace/tracks.c',
  'web/api_processes.c', 'web/api_timeline.c', 'web/listener.c', 'web/recent.c', 'web/roster.c',
  'web/routes.c', 'web/server.c', 'web/worker.c')
telem_include = include_directories('.')
telem_deps = [reader_dep, json_dep, math_dep, threads_dep, dependency('ncursesw'),
  dependency('libmicrohttpd')]

subdir('web')

# telem finds its libraries and adapters from where it lies, so an installed tree can be moved.
bindir_to_libdir = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libdir'), check: true).stdout().strip()

telem_lib = static_library('telem', telem_sources,
  c_args: ['-DTELEM_BINDIR_TO_LIBDIR="@0@"'.format(bindir_to_libdir)],
  include_directories: telem_include,
  dependencies: telem_deps)
telem_lib_dep = declare_dependency(link_whole: telem_lib, include_directories: telem_include,
  dependencies: telem_deps)

telem = executable('telem', 'main.c',
  dependencies: telem_lib_dep,
  install: true,
  # Otherwise the run path ends in "read", the linker stores the symbol read() inside it, and
  # installing, which overwrites the path in place, destroys that name.
  build_rpath: '$ORIGIN/.',
  install_rpath: '$ORIGIN' / bindir_to_libdir)

# The man page and completion are printed by programs, which a cross build cannot run.
manual_targets = []
if not meson.is_cross_build()
  subdir('manual')
endif
