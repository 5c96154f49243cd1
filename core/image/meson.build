core_sources += files(
  'architecture.c', 'compile_log.c', 'demangle.c', 'launchable.c', 'name.c', 'name_match.c',
  'occupancy.c',
)
core_libraries += [
  dependency('libelf'),
  dependency('libzstd'),
  dependency('liblz4'),
  cc.find_library('iberty', has_headers: 'libiberty/demangle.h'),
]
