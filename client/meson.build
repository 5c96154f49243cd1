connection_sources = files('connection.c')
