telem_include = include_directories('.')
telem_deps = [reader_dep, plumbing_dep, math_dep, threads_dep, cc.find_library('dl'),
  dependency('ncursesw'), dependency('libmicrohttpd')]

# A folder includes only those before it here.
telem_sources = []
foreach folder : ['base', 'model', 'text', 'cli', 'snapshot', 'prometheus', 'trace', 'report',
                  'gate', 'job', 'watch', 'top', 'web', 'commands']
  subdir(folder)
endforeach

# telem finds its libraries and adapters from where it lies, so an installed tree can be moved.
bindir_to_libdir = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libdir'), check: true).stdout().strip()

# A column's declaration leaves out what it does not need.
brief_columns = '-Wno-missing-field-initializers'

telem_lib = static_library('telem', telem_sources,
  c_args: [brief_columns, '-DTELEM_BINDIR_TO_LIBDIR="@0@"'.format(bindir_to_libdir)],
  include_directories: telem_include,
  dependencies: telem_deps)
telem_lib_dep = declare_dependency(link_whole: telem_lib, include_directories: telem_include,
  compile_args: brief_columns, dependencies: telem_deps)

telem = executable('telem', 'main.c',
  dependencies: telem_lib_dep,
  install: true,
  # Otherwise the run path ends in "read", the linker stores the symbol read() inside it, and
  # installing, which overwrites the path in place, destroys that name.
  build_rpath: '$ORIGIN/.',
  install_rpath: '$ORIGIN' / bindir_to_libdir)

install_data('cli/manual/completion.bash', rename: 'telem',
  install_dir: get_option('datadir') / 'bash-completion/completions')

# The man page is printed by a program, which a cross build cannot run.
manual_targets = []
if not meson.is_cross_build()
  subdir('cli/manual')
endif
