executable('bench-lookup', 'lookup.c', dependencies: [tune_dep, core])
