tunectl_sources += files('commands.c')
