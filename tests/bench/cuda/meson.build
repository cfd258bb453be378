if 'cupti' in adapters
  stand_in_folder = '../../process/adapters/stand_in'
  cuda_bench_deps = [cuda_headers_dep, threads_dep, cc.find_library('dl')]
  bench_driver = shared_module('stand-in-driver', stand_in_folder / 'libcuda.c',
    dependencies: cuda_headers_dep, link_args: '-Wl,-soname,libcuda.so.1')
  executable('launches', 'launches.c',
    include_directories: stand_in_folder, dependencies: cuda_bench_deps, export_dynamic: true,
    link_with: shared_library('cupti', stand_in_folder / 'cupti.c', stand_in_folder / 'driver.c',
      c_args: '-DDRIVER_PATH="@0@"'.format(bench_driver.full_path()),
      dependencies: cuda_bench_deps))
  shared_module('idle-client', '../../../tools/dev.d/gpu_idle_client.c',
    dependencies: cuda_bench_deps)
endif
