tunectl_sources += files('commands.c', 'jobs.c', 'manifest.c', 'slurm.c', 'status.c', 'work.c')
