# The ceilings are those of one compiler, machine and level of optimisation.
if (cc.get_id() == 'gcc' and host_machine.cpu_family() == 'x86_64'
    and get_option('optimization') == '2' and get_option('b_sanitize') == 'none')
  steady_dep = declare_dependency(include_directories: public_include,
    link_with: shared_library('telemetry-steady', 'steady_clock.c',
      objects: libtelemetry.extract_all_objects(recursive: true),
      dependencies: [shm_dep, urcu_dep, threads_dep],
      include_directories: [root_include, public_include],
      link_args: ['-Wl,--wrap=clock_anchor', '-Wl,-z,now', '-Wl,-Bsymbolic-functions']))
  hot_paths = shared_library('hot-paths', 'paths.c', dependencies: steady_dep)
  test_programs += {
    'hot-paths': {'sources': files('main.c', 'paths.c'), 'dependencies': [steady_dep]},
    'hot-paths-shared': {'sources': files('main.c'), 'link_with': hot_paths},
  }
endif

pytest_tests += {'instructions': {'path': meson.current_source_dir(), 'suite': 'release'}}
