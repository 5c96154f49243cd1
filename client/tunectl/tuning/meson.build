tunectl_sources += files('commands.c', 'forget.c', 'list.c', 'tune.c')
