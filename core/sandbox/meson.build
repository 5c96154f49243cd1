core_sources += files('filter.c', 'hidden.c', 'landlock.c', 'mounts.c', 'sandbox.c')
core_libraries += dependency('libseccomp', version: '>=2.5')
