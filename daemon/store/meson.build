store_libraries = [core, dependency('sqlite3', version: '>=3.31'), dependency('libuv'),
                   dependency('threads')]
store_lib = static_library(
  'store',
  files('aliases.c', 'call.c', 'collect.c', 'database.c', 'entry.c', 'file.c', 'hints.c', 'id.c',
        'import.c', 'method.c', 'paged.c', 'queue.c', 'quota.c', 'related.c', 'results.c',
        'schema.c', 'single.c', 'store.c', 'tuning.c'),
  dependencies: store_libraries)
store = declare_dependency(link_with: store_lib, dependencies: store_libraries)
