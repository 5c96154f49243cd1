core_sources += files('covariance.c', 'fit.c', 'guide.c', 'model.c', 'neighbour.c', 'pool.c',
                      'prior.c', 'roster.c', 'score.c', 'search.c')
