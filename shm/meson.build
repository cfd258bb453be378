libshm = static_library('shm', 'directory.c', 'errors.c', 'ledger.c', 'prune.c', 'record.c', 'ring.c', 'stack.c',
  'strip.c', 'forker.c', 'unseen.c', 'run_above.c', 'task.c',
  include_directories: root_include, gnu_symbol_visibility: 'hidden', pic: true)
shm_dep = declare_dependency(link_with: libshm, include_directories: root_include)
