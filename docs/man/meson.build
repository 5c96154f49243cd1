scdoc = find_program('scdoc', required: false, native: true)
if not scdoc.found() or not meson.can_run_host_binaries()
  warning('The manual pages need scdoc and a native build, and are left out.')
  subdir_done()
endif

pages = {
  'tunectl.1': custom_target(
    'tunectl.1.scd',
    input: 'tunectl.1.scd.in',
    output: 'tunectl.1.scd',
    command: [find_program('commands.py'), '@INPUT@', tunectl],
    capture: true,
  ),
}
foreach page : ['gpu-tuned.8', 'gpu-tuned.conf.5', 'gpu-tuned-request.5', 'libtune.3']
  pages += {page: files(page + '.scd')}
endforeach

foreach page, source : pages
  custom_target(page, input: source, output: page, command: scdoc, feed: true, capture: true,
                install: true, install_dir: get_option('mandir') / 'man' + page.split('.')[-1])
endforeach
