executable('bench-lookup', 'lookup.c', dependencies: [tune_dep, core])
executable('bench-space', 'space.c', dependencies: core)
