# hash.h and utf8.h need no library, so the producer and the adapters link nothing of this.
yajl_dep = dependency('yajl')
libplumbing = static_library('plumbing', 'grown_pasts.c', 'json_string.c', 'json_syntax.c',
  'json_tree.c', 'json_value.c', 'json_writer.c', 'text_buffer.c',
  include_directories: [root_include, public_include], dependencies: yajl_dep,
  gnu_symbol_visibility: 'hidden', pic: true)
plumbing_dep = declare_dependency(link_with: libplumbing, include_directories: root_include)
