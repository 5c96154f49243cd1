tunectl_sources = []
tunectl_libraries = [core]
foreach group : ['tuning', 'service', 'explain', 'requests', 'builds', 'exchange', 'analysis',
                 'cluster']
  subdir(group)
endforeach
