core_sources += files('covariance.c', 'fit.c', 'guide.c', 'ledger.c', 'model.c', 'neighbour.c',
                      'pool.c', 'prior.c', 'score.c', 'search.c')
