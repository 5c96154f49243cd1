interfaces = {'io.gputuned': varlink_file, 'org.varlink.service': 'org.varlink.service.varlink'}
descriptions = []
foreach name, file : interfaces
  # Its text, as the elements of a C array.
  descriptions += custom_target(
    name + '.inc', input: file, output: name + '.inc', capture: true,
    command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'])
endforeach

front_libraries = [core, store, dependency('libuv'), dependency('libsystemd')]
front_lib = static_library(
  'front', descriptions,
  files('answer.c', 'bulk.c', 'call.c', 'child.c', 'config.c', 'connection.c', 'device.c',
        'dispatch.c', 'folder.c', 'gpu.c', 'inventory.c', 'job.c', 'link.c', 'listener.c', 'log.c',
        'methods.c', 'metrics.c', 'options.c', 'probe.c', 'relay.c', 'runner.c', 'scheduler.c',
        'signature.c', 'server.c', 'service.c', 'status.c', 'supervisor.c', 'tune.c', 'user.c',
        'waiters.c'),
  dependencies: front_libraries)
front = declare_dependency(link_with: front_lib, dependencies: front_libraries)

daemon_programs += {'tuned': {'sources': files('main.c'), 'dependencies': [front]}}
