store = declare_dependency(dependencies: [core, dependency('sqlite3'), dependency('libuv')])
