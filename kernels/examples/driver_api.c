// Tunes saxpy, launches it through the driver API, and checks what it computed.
//
//     nvcc -fatbin -arch=all-major saxpy.cu
//     cc driver_api.c $(pkg-config --cflags --libs tune) -I/usr/local/cuda/include -ldl
//     ./a.out saxpy.fatbin [N]
//
// It opens libcuda at run time so that it builds without a driver. Linking with -lcuda works too.
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <tune.h>

// cuda.h renames many functions to their current version, so the name is expanded, then quoted.
#define QUOTED(name) #name
#define CU(name, ...) check(((__typeof__(name) *)find(driver, QUOTED(name)))(__VA_ARGS__), #name)

static _Noreturn void stop(const char *cause) {
    fprintf(stderr, "%s\n", cause);
    exit(1);
}

static void *find(void *driver, const char *name) {
    void *function = dlsym(driver, name);
    if (!function)
        stop(dlerror());
    return function;
}

static void check(CUresult status, const char *name) {
    if (status != CUDA_SUCCESS) {
        fprintf(stderr, "CUDA error %d in ", (int)status);
        stop(name);
    }
}

static char *read_image(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    long length = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    char *image = length > 0 ? calloc((size_t)length + 1, 1) : NULL;
    if (!image || fseek(file, 0, SEEK_SET) != 0 || fread(image, (size_t)length, 1, file) != 1)
        stop("cannot read the image");
    fclose(file);
    *size = (size_t)length;
    return image;
}

static struct tune_config tune_saxpy(const void *image, size_t size, int n) {
    const struct tune_arg args[] = {
        TUNE_ARG("y", TUNE_F32, TUNE_INOUT, "n"),
        TUNE_ARG("x", TUNE_F32, TUNE_IN, "n"),
        TUNE_ARG("a", TUNE_F32, TUNE_VALUE, "2"),
        TUNE_ARG("n", TUNE_I32, TUNE_VALUE, "n"),
    };
    struct tune_request request = TUNE_REQUEST_INIT;
    request.image = image, request.image_size = size, request.kernel = "saxpy";
    request.n = n, request.args = args, request.arg_count = 4;
    struct tune_config config;
    if (tune_kernel(&request, &config) < 0)
        stop(config.message);
    return config;
}

// Returns how many elements are wrong.
static int run_saxpy(void *driver, CUfunction saxpy, const struct tune_config *config, int n) {
    size_t bytes = (size_t)n * sizeof(float);
    float a = 2, *host = malloc(bytes);
    if (!host)
        stop("out of memory");
    for (int i = 0; i < n; i++)
        host[i] = (float)(i % 1000);
    CUdeviceptr x, y;
    CU(cuMemAlloc, &x, bytes);
    CU(cuMemAlloc, &y, bytes);
    CU(cuMemcpyHtoD, x, host, bytes);
    CU(cuMemcpyHtoD, y, host, bytes);

    void *arguments[] = {&y, &x, &a, &n};
    if (tune_apply(config, saxpy) != TUNE_OK)
        stop("tune_apply failed");
    CU(cuLaunchKernel, saxpy, config->grid[0], config->grid[1], config->grid[2], config->block[0],
       config->block[1], config->block[2], config->shared, NULL, arguments, NULL);

    CU(cuMemcpyDtoH, host, y, bytes);
    CU(cuMemFree, x);
    CU(cuMemFree, y);
    int wrong = 0;
    for (int i = 0; i < n; i++)
        wrong += host[i] != (float)(3 * (i % 1000));
    free(host);
    return wrong;
}

int main(int argc, char **argv) {
    int n = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 1 << 22;
    if (argc < 2 || n < 1)
        stop("usage: example-driver-api saxpy.fatbin [N]");
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver)
        stop(dlerror());
    size_t size;
    char *image = read_image(argv[1], &size);

    CUdevice device;
    CUcontext context;
    CUmodule module;
    CUfunction saxpy;
    CU(cuInit, 0);
    CU(cuDeviceGet, &device, 0);
    CU(cuDevicePrimaryCtxRetain, &context, device);
    CU(cuCtxSetCurrent, context);
    CU(cuModuleLoadData, &module, image);
    CU(cuModuleGetFunction, &saxpy, module, "saxpy");

    struct tune_config config = tune_saxpy(image, size, n);
    printf("block %u, grid %u: %s\n", config.block[0], config.grid[0], config.message);
    int wrong = run_saxpy(driver, saxpy, &config, n);
    printf("%d of %d elements are wrong\n", wrong, n);

    CU(cuModuleUnload, module);
    CU(cuDevicePrimaryCtxRelease, device);
    free(image);
    return wrong != 0;
}
