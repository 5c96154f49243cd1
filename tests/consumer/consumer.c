// Tunes `copy` in the given image of tests/kernels/arguments.cu, through an installed libtune.
#include <stdio.h>
#include <tune.h>

int main(int argc, char **argv) {
    struct tune_arg args[] = {
        TUNE_ARG("out", TUNE_U8, TUNE_OUT, "n"),
        TUNE_ARG_FILL("in", TUNE_U8, TUNE_IN, "n", 1, 100),
        TUNE_ARG("bytes", TUNE_I32, TUNE_VALUE, "n"),
    };
    struct tune_request request = TUNE_REQUEST_INIT;
    request.path = argv[argc - 1], request.kernel = "copy";
    request.n = 4096, request.args = args, request.arg_count = 3;
    struct tune_config config;
    if (tune_kernel(&request, &config) != TUNE_OK) {
        fprintf(stderr, "%s\n", config.message);
        return 1;
    }
    printf("tuned %u\n", config.block[0]);
    return 0;
}
