// What the front process asks of a runner: the `start` message, parsed.
#pragma once

#include "core/image/architecture.h"
#include "proto/memfile.h"
#include "proto/request/request.h"

enum mode {
    MODE_TUNE,
    MODE_LOOKUP,
    MODE_OUTPUTS,
};

// Strings and JSON are borrowed from `message`. A limit or budget of 0 is none.
struct order {
    json_t *message;
    struct mapping payload;
    struct bundle bundle;
    struct request *request;

    enum mode mode;
    const json_t *parameters; // for MODE_OUTPUTS, or NULL
    bool exhaustive;
    size_t budget;
    double time_s;
    size_t shard_index, shard_count;
    const char *merge; // a data file, or NULL
    struct {
        const char *toolkit, *fingerprint; // NULL when the service compiles
        size_t parallelism;
    } client_compiler;

    const char *device_name, *arch, *driver;
    int sm_count;
    struct architecture architecture;
    const json_t *toolkits;
    const char *cache;
    bool own_user;
    struct {
        uint64_t gpu_bytes;
        size_t compilers;
        double job_s, compile_s, quiet_wait_s, launch_timeout_ms;
    } limits;
};

// Takes over the message and the payload's descriptor, which may be -1.
bool order_parse(struct order *order, json_t *message, int payload, struct error *error);
void order_clear(struct order *order);
