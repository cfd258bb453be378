foreach name : ['__init__.py', 'failures.py', 'imports.py', 'sites.py']
  python_adapter_files += fs.copyfile(name, install: true,
    install_dir: python_adapters_dir / '_telem_adapters')
endforeach
subdir('pytorch')
