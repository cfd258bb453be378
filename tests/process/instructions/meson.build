# The ceilings are those of one compiler, machine and level of optimisation.
if (cc.get_id() == 'gcc' and host_machine.cpu_family() == 'x86_64'
    and get_option('optimization') == '2' and get_option('b_sanitize') == 'none')
  hot_paths = shared_library('hot-paths', 'paths.c', dependencies: telemetry_dep)
  test_programs += {
    'hot-paths': {'sources': files('main.c', 'paths.c'), 'dependencies': [telemetry_dep]},
    'hot-paths-shared': {'sources': files('main.c'), 'link_with': hot_paths},
  }
endif

pytest_tests += {'instructions': {'path': meson.current_source_dir(), 'suite': 'release'}}
