subdir('examples')
install_man('man/libtelemetry.3', 'man/libtelemetry-reader.3')
