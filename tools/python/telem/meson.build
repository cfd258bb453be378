# The package is put together in the build folder too, so that it can be imported from there.
package_dir = package_python.get_install_dir(subdir: 'telem', pure: true)
package_targets = []
foreach name : ['__init__.py', '__main__.py', '_abi.py', '_arguments.py', '_calls.py',
    '_compiled.py', '_decorating.py', '_frames.py', '_imports.py', '_pools.py', '_tasks.py',
    '_errors.py', '_figures.py', '_free_threaded.py', '_loader.py', '_metrics.py', '_native.py',
    '_reader.py', '_recording.pyi', '_snapshot.py', '_spans.py', 'py.typed', 'pytest_plugin.py',
    '_call_window.py', '_loans.py', '_trio.py', '_failures.py', '_pytest_budgets.py',
    '_threads.py']
  package_targets += fs.copyfile(name, install: true, install_dir: package_dir)
endforeach

# A free-threaded Python has no stable ABI, and uses _free_threaded.py.
if package_python.get_variable('Py_GIL_DISABLED', 0) != 1
  package_targets += shared_module('_recording', '../extension/metric.c',
    '../extension/module.c', '../extension/place.c', '../extension/profile.c',
    '../extension/relay.c', '../extension/span.c',
    name_prefix: '',
    name_suffix: 'abi3.so',
    include_directories: public_include,
    dependencies: [python_headers_dep, cc.find_library('dl')],
    c_args: '-fno-plt',
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: package_dir)
endif

# The producer with dynamic thread-local storage: slower, but it loads however late. It has the
# usual one's soname, so that a process never gets both.
package_targets += shared_module('telemetry-late', record_sources,
  kwargs: record_arguments + {
    'c_args': [record_arguments['c_args'], '-Dtls_model(usual)=tls_model("global-dynamic")'],
    'link_args': [record_arguments['link_args'], '-Wl,-soname,libtelemetry.so.2'],
  },
  name_suffix: 'so.2',
  install: true,
  install_dir: package_dir)

# Relative paths, so that the installed tree can be moved.
folders = {}
foreach option : ['bindir', 'libdir']
  folders += {option.to_upper(): run_command(relative_to, get_option('prefix') / package_dir,
    get_option('prefix') / get_option(option), check: true).stdout().strip()}
endforeach
configure_file(input: 'folders.txt.in', output: 'folders.txt', configuration: folders,
  install_dir: package_dir)
