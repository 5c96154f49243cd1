// NVRTC, opened at run time. Its few calls are declared here, so that building needs no header of
// any one version. Each returns 0 on success.
#pragma once

#include "proto/error.h"

#define NVRTC_OUT_OF_MEMORY 1
#define NVRTC_INVALID_OPTION 5
#define NVRTC_COMPILATION_FAILED 6

struct nvrtc_program;

struct library {
    int major, minor;
    int (*version)(int *major, int *minor);
    const char *(*error_string)(int status);
    int (*create)(struct nvrtc_program **program, const char *source, const char *name,
                  int header_count, const char *const *headers, const char *const *header_names);
    int (*add_name)(struct nvrtc_program *program, const char *expression);
    int (*compile)(struct nvrtc_program *program, int option_count, const char *const *options);
    int (*lowered_name)(struct nvrtc_program *program, const char *expression, const char **name);
    int (*log_size)(struct nvrtc_program *program, size_t *size);
    int (*log)(struct nvrtc_program *program, char *log);
    int (*cubin_size)(struct nvrtc_program *program, size_t *size);
    int (*cubin)(struct nvrtc_program *program, char *cubin);
    int (*destroy)(struct nvrtc_program **program);
};

// Also loads all that a compilation would, so that none needs to open a file.
bool library_open(struct library *library, const char *path, struct error *error);
