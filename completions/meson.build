install_data('tunectl.bash', rename: 'tunectl',
             install_dir: get_option('datadir') / 'bash-completion/completions')
install_data('_tunectl', install_dir: get_option('datadir') / 'zsh/site-functions')
