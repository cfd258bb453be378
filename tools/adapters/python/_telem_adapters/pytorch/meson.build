foreach name : ['__init__.py', 'backward.py', 'collectives.py', 'compiling.py', 'loop.py',
    'pauses.py', 'pools.py', 'regions.py', 'state.py', 'steps.py']
  python_adapter_files += fs.copyfile(name, install: true,
    install_dir: python_adapters_dir / '_telem_adapters/pytorch')
endforeach
python_adapter_files += fs.copyfile(meson.project_source_root() / 'tools/python/telem/_threads.py',
  install: true, install_dir: python_adapters_dir / '_telem_adapters/pytorch')
