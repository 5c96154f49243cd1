nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc')
fs = import('fs')
cuda_root = fs.parent(fs.parent(nvcc.full_path()))

# Headers only: the driver, NVRTC and NVML are opened at run time.
cuda_headers = declare_dependency(
  compile_args: cuda_root == '/usr' ? [] : ['-isystem' + cuda_root / 'include'])
