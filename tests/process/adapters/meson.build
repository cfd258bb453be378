scene_source = files('programs/scene.c', 'programs/scene_main.c')
adapter_test_targets = []
foreach name, module : adapters
  adapter_test_targets += module
endforeach

if 'opencl' in adapters and opencl_dep.found()
  test_programs += {'opencl-scenes': {
    'sources': [scene_source, files('programs/opencl_behaviour.c', 'programs/opencl_device.c',
      'programs/opencl_extensions.c', 'programs/opencl_launches.c', 'programs/opencl_list.c',
      'programs/opencl_order.c', 'programs/opencl_transfers.c')],
    'dependencies': [opencl_dep, opencl_headers_dep, threads_dep],
  }}
  test_programs += {'instrumented-scenes': {
    'sources': [scene_source, files('programs/instrumented_scenes.c', 'programs/opencl_device.c',
      'programs/window.c')],
    'dependencies': [opencl_dep, opencl_headers_dep, threads_dep, telemetry_dep, reader_dep],
  }}
  test_programs += {'static-scenes': {
    'sources': [scene_source, files('programs/static_scenes.c', 'programs/opencl_device.c')],
    'objects': libtelemetry.extract_all_objects(recursive: true),
    'include_directories': public_include,
    'dependencies': [opencl_dep, opencl_headers_dep, threads_dep, shm_dep, urcu_dep],
  }}
  adapter_test_targets += shared_module('odd-driver', 'programs/opencl_odd_driver.c',
    dependencies: opencl_headers_dep)
endif

if 'nvtx' in adapters
  nvtx_user_deps = [cuda_headers_dep, threads_dep, cc.find_library('dl')]
  test_programs += {'nvtx-scenes': {
    'sources': [scene_source, files('programs/nvtx_scenes.c')],
    'link_with': shared_library('nvtx-user', 'programs/nvtx_library.c',
      dependencies: nvtx_user_deps),
    'dependencies': nvtx_user_deps,
  }}
endif

if 'cupti' in adapters
  subdir('stand_in')
  test_programs += {'cupti-scenes': {
    'sources': [scene_source, files('programs/cupti_guests.c', 'programs/cupti_records.c',
      'programs/cupti_list.c', 'programs/cupti_losses.c', 'programs/cupti_shared.c',
      'programs/cupti_waits.c', 'programs/window.c')],
    'dependencies': [stand_in_dep, telemetry_dep, reader_dep],
  }}
  test_programs += {'cupti-loading-scenes': {
    'sources': files('programs/cupti_loading.c'), 'dependencies': stand_in_dep,
    'export_dynamic': true,
  }}
  adapter_test_targets += shared_module('slow-guest', 'programs/cupti_slow_guest.c',
    dependencies: stand_in_dep, link_args: '-Wl,-z,relro,-z,now')
  configure_file(output: 'cupti-folder.txt', command: ['echo', cupti_folder], capture: true)
  test_programs += {'gpu-work-scenes': {
    'sources': [scene_source, files('programs/gpu_work_stand_in.c')],
    'dependencies': stand_in_dep,
  }}
endif

pytest_tests += {'adapters': {'path': meson.current_source_dir(), 'depends': adapter_test_targets,
  'suite': 'peers', 'timeout': 900}}
