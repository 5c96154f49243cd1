tunectl_sources += files('commands.c', 'figures.c', 'grouping.c', 'html.c', 'page.c', 'recording.c',
                         'replay.c', 'report.c', 'show.c')
