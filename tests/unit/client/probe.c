// An application that calls libtune as its arguments say (NAME=VALUE), and prints each config as a
// line of JSON. Its arguments are saxpy's, unless `json` is given.
#include <dlfcn.h>
#include <jansson.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <tune.h>
#include <unistd.h>

#include "core/alloc.h"
#include "proto/buffer.h"
#include "proto/clock.h"

#define MAX_THREADS 64

struct probe {
    char **argv;
    struct tune_request request;
    void *driver;
};

static const char *text(char **argv, const char *name) {
    for (size_t length = strlen(name); *argv; argv++)
        if (strncmp(*argv, name, length) == 0 && (*argv)[length] == '=')
            return *argv + length + 1;
    return NULL;
}

static int number(char **argv, const char *name) {
    const char *value = text(argv, name);
    return value ? (int)strtol(value, NULL, 10) : 0;
}

static void *start_gpu(int index) {
    void *driver = must(dlopen("libcuda.so.1", RTLD_NOW)), *context;
    int (*init)(unsigned), (*retain)(void **, int), (*set_current)(void *);
    *(void **)&init = dlsym(driver, "cuInit");
    *(void **)&retain = dlsym(driver, "cuDevicePrimaryCtxRetain");
    *(void **)&set_current = dlsym(driver, "cuCtxSetCurrent");
    if (init(0) || retain(&context, index) || set_current(context))
        exit(3);
    return driver;
}

// Loads the winner's image, or else the request's, and reads back what tune_apply() has set.
static json_t *apply(const struct probe *probe, const struct tune_config *config) {
    int (*load)(void **, const void *), (*find)(void **, void *, const char *);
    int (*get)(int *, int, void *), (*unload)(void *), limit = 0, carveout = 0;
    *(void **)&load = dlsym(probe->driver, "cuModuleLoadData");
    *(void **)&find = dlsym(probe->driver, "cuModuleGetFunction");
    *(void **)&get = dlsym(probe->driver, "cuFuncGetAttribute");
    *(void **)&unload = dlsym(probe->driver, "cuModuleUnload");
    struct tune_image *image = NULL;
    void *module, *function;
    if ((config->has_image && tune_get_image(&probe->request, config, &image) != TUNE_OK) ||
        load(&module, image ? image->data : probe->request.image) ||
        find(&function, module, image ? image->symbol : probe->request.kernel))
        exit(4);
    tune_image_free(image);
    int status = tune_apply(config, function);
    get(&limit, 8, function);
    get(&carveout, 9, function);
    unload(module);
    return json_pack("{si si si}", "status", status, "limit", limit, "carveout", carveout);
}

static void *call(void *context) {
    const struct probe *probe = context;
    struct tune_config config;
    double start = clock_now();
    int status = tune_kernel(&probe->request, &config);
    json_t *json = must(json_pack(
        "{si si sf s[iii] s[iii] si si sb sb sb ss ss ss?}", "status", status, "source",
        config.source, "seconds", clock_now() - start, "block", config.block[0], config.block[1],
        config.block[2], "grid", config.grid[0], config.grid[1], config.grid[2], "shared",
        config.shared, "carveout", config.carveout, "verified", config.verified, "partial",
        config.partial, "has_image", config.has_image, "id", config.id, "message", config.message,
        "parameter", tune_parameter_text(&config, text(probe->argv, "parameter"))));
    if (number(probe->argv, "apply"))
        json_object_set_new(json, "applied", apply(probe, &config));
    if (number(probe->argv, "fetch")) {
        struct tune_image *image;
        json_object_set_new(json, "fetched",
                            json_integer(tune_get_image(&probe->request, &config, &image)));
        tune_image_free(image);
    }
    char *line = must(json_dumps(json, 0));
    printf("%s\n", line);
    fflush(stdout);
    free(line);
    json_decref(json);
    return NULL;
}

static void run(struct probe *probe) {
    pthread_t threads[MAX_THREADS];
    int count = number(probe->argv, "threads") % MAX_THREADS;
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, call, probe);
    call(probe);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    if (number(probe->argv, "fork") && fork() == 0) {
        call(probe);
        _exit(0);
    }
    wait(NULL);
}

static struct buffer read_file(const char *path) {
    struct buffer file = {0};
    struct error error;
    if (path && !buffer_read_file(&file, path, 1 << 30, &error))
        exit(2);
    return file;
}

int main(int argc, char **argv) {
    struct buffer image = read_file(text(argv, "image")), data = read_file(text(argv, "data"));
    struct buffer header = read_file(text(argv, "header"));
    const float a = 2;
    const struct tune_arg args[] = {
        TUNE_ARG("y", TUNE_F32, TUNE_INOUT, "n"),
        {"x", TUNE_F32, TUNE_IN, "n", data.data, data.size, 0, 1},
        TUNE_ARG_DATA("a", TUNE_F32, TUNE_VALUE, &a, sizeof a),
        TUNE_ARG("n", TUNE_I32, TUNE_VALUE, "n"),
    };
    const struct tune_file file = {"local.h", TUNE_HEADER, header.data, header.size};
    struct probe probe = {argv, TUNE_REQUEST_INIT};
    struct tune_request *request = &probe.request;
    request->image = image.data, request->image_size = image.size;
    request->path = text(argv, "path"), request->kernel = text(argv, "kernel");
    request->json = text(argv, "json"), request->n = number(argv, "n");
    if (!request->json)
        request->args = args, request->arg_count = COUNT_OF(args);
    request->files = &file, request->file_count = header.data ? 1 : 0;
    request->block_to = number(argv, "block_to");
    request->block_baseline = number(argv, "block_baseline");
    request->grid = text(argv, "grid"), request->shared = text(argv, "shared");
    request->wait = number(argv, "wait"), request->timeout_ms = number(argv, "timeout_ms");
    request->patience_ms = number(argv, "patience_ms"), request->flags = number(argv, "flags");
    request->budget = number(argv, "budget"), request->socket = text(argv, "socket");
    if (text(argv, "gpu"))
        probe.driver = start_gpu(number(argv, "gpu"));

    run(&probe);
    buffer_clear(&image);
    buffer_clear(&data);
    buffer_clear(&header);
    return argc < 2;
}
