# tune.h alone, so that a project which uses this one as a subproject sees no private header.
tune_header = import('fs').copyfile('../tune.h', 'tune.h')
tune_include = include_directories('.')
