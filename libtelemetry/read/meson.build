json_dep = dependency('json-c')
reader_dep = declare_dependency(include_directories: public_include)
