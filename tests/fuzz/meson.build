test_programs += {'fuzz-seed': {'sources': files('seed.c'), 'dependencies': [telemetry_dep, threads_dep]}}
# The longest timeout starts first, and in a soak this is by far the longest suite.
pytest_tests += {
  'fuzz': {'path': meson.current_source_dir(), 'suite': 'proofs', 'timeout': 1200,
           'depends': [examples['tensors'], examples['matrices']]},
}

# The test builds these with clang; building them here too brings them under the linters.
static_library('fuzz-targets', 'baseline.c', 'budget.c', 'exercise.c', 'json.c', 'scribble.c',
  'segment.c', 'words.c', include_directories: [root_include, public_include, telem_include])
