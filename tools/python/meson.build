package_python = import('python').find_installation(required: get_option('python'))
if not package_python.found()
  subdir_done()
endif

package_python.install_sources(
  'telem/__init__.py',
  'telem/_abi.py',
  'telem/_arguments.py',
  'telem/_errors.py',
  'telem/_figures.py',
  'telem/_loader.py',
  'telem/_metrics.py',
  'telem/_native.py',
  'telem/_reader.py',
  'telem/_snapshot.py',
  'telem/_spans.py',
  'telem/py.typed',
  subdir: 'telem', pure: true)

# A relative path, so that the installed tree can be moved.
package_dir = package_python.get_install_dir(subdir: 'telem', pure: true)
package_to_libdir = run_command(package_python, '-c',
  'import os, sys; print(os.path.relpath(*sys.argv[1:]))',
  get_option('prefix') / get_option('libdir'), get_option('prefix') / package_dir,
  check: true).stdout().strip()
configure_file(input: 'libdir.txt.in', output: 'libdir.txt',
  configuration: {'LIBDIR': package_to_libdir}, install_dir: package_dir)
