tunectl_sources += files('commands.c', 'request.c', 'space.c')
