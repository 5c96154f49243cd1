core_sources = files('alloc.c', 'json_weight.c')
core_libraries = [proto, libdl]
subdir('image')
subdir('search')
subdir('sandbox')
subdir('build')
subdir('load')

core_lib = static_library('core', core_sources, dependencies: core_libraries, pic: true)
core = declare_dependency(link_with: core_lib, dependencies: core_libraries)
