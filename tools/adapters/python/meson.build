# The folder that `telem run` puts first in PYTHONPATH. It serves any Python, so it needs none to build.
python_adapters_dir = get_option('libdir') / 'telemetry/python'
python_adapter_files = [fs.copyfile('sitecustomize.py', install: true,
  install_dir: python_adapters_dir)]
subdir('_telem_adapters')
