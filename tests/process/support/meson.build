support_dep = declare_dependency(
  link_whole: static_library('support', 'directory.c', 'owned.c', 'process.c', 'skips.c', 'wait.c',
    c_args: ['-DBUILD_DIR="@0@"'.format(meson.project_build_root())],
    dependencies: criterion_dep),
  include_directories: [root_include, include_directories('..')],
  dependencies: [criterion_dep, threads_dep])

criterion_tests += {'support': {'sources': files('support_test.c')}}
