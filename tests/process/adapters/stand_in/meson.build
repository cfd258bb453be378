# Under another file name, so that no other program of the tests finds it as its driver.
stand_in_driver = shared_module('stand-in-driver', 'libcuda.c', dependencies: cuda_headers_dep,
  link_args: '-Wl,-soname,libcuda.so.1')
stand_in_args = '-DDRIVER_PATH="@0@"'.format(stand_in_driver.full_path())
adapter_test_targets += stand_in_driver
stand_in_dep = declare_dependency(
  link_with: shared_library('cupti', 'cupti.c', 'driver.c', soversion: '13', c_args: stand_in_args,
    link_depends: stand_in_driver,
    dependencies: [cuda_headers_dep, threads_dep, cc.find_library('dl')]),
  include_directories: include_directories('.'),
  dependencies: [cuda_headers_dep, threads_dep, cc.find_library('dl')])
