proto_sources += files('candidate.c', 'fields.c', 'result.c')
