#include "client/tunectl/visible.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/alloc.h"
#include "core/system/process.h"
#include "proto/uuid.h"

#define MAX_GPUS 256
#define DIGITS "0123456789"
#define STUB_LIBRARY 34 // from cuInit() in a toolkit's libcuda.so, which is only for linking
#define FIND(driver, pointer, name) (*(void **)&(pointer) = dlsym(driver, name))

// The exit status says whether the driver could be asked.
static void write_uuids(int fd) {
    int (*init)(unsigned), (*get_device)(int *, int), (*get_uuid)(unsigned char *, int), device;
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!driver || !FIND(driver, init, "cuInit") || !FIND(driver, get_device, "cuDeviceGet") ||
        !FIND(driver, get_uuid, "cuDeviceGetUuid_v2"))
        _exit(1);
    unsigned char uuid[UUID_RAW_BYTES];
    int status = init(0);
    for (int i = 0; status == 0 && get_device(&device, i) == 0 && get_uuid(uuid, device) == 0; i++)
        if (write(fd, uuid, sizeof uuid) < 0)
            _exit(1);
    _exit(status == STUB_LIBRARY);
}

// What an index means depends on CUDA_DEVICE_ORDER and on the devices that a job or container may
// open, so only the driver knows. It starts threads and keeps memory, so a child asks it. NULL if
// there is no driver here.
static json_t *ask_driver(void) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return NULL;
    pid_t child = fork();
    if (child == 0)
        write_uuids(ends[1]);
    close(ends[1]);
    struct buffer uuids = {0};
    process_read(ends[0], &uuids, (size_t)MAX_GPUS * UUID_RAW_BYTES, true);
    close(ends[0]);
    json_t *names = child > 0 && process_wait(child) == 0 ? must(json_array()) : NULL;
    for (size_t at = 0; names && at + UUID_RAW_BYTES <= uuids.size; at += UUID_RAW_BYTES) {
        char text[UUID_TEXT_BYTES];
        uuid_format(text, uuids.data + at);
        json_array_append_new(names, json_string(text));
    }
    buffer_clear(&uuids);
    return names;
}

// As CUDA reads the variable: up to the first entry that is neither an index nor a UUID.
static json_t *read_entries(const char *variable, bool *has_index) {
    json_t *entries = must(json_array());
    char *copy = must(strdup(variable)), *rest = NULL;
    utf8_repair(copy);
    for (char *entry = strtok_r(copy, ", ", &rest); entry; entry = strtok_r(NULL, ", ", &rest)) {
        bool is_index = !entry[strspn(entry, DIGITS)];
        if (!is_index && strncmp(entry, "GPU-", UUID_KIND_LENGTH) != 0 &&
            strncmp(entry, "MIG-", UUID_KIND_LENGTH) != 0)
            break;
        *has_index |= is_index;
        json_array_append_new(entries, json_string(entry));
    }
    free(copy);
    return entries;
}

// Starting the driver takes longer than a stored answer, so it is spared where there is no choice.
static bool has_one_open_gpu(struct cli *cli) {
    struct error ignored;
    json_t *status = cli_ask(cli, "Status", NULL, "status", &ignored);
    bool one = json_array_size(json_object_get(status, "devices")) == 1 &&
               json_is_true(json_object_get(status, "all_gpus")) &&
               !json_is_true(json_object_get(status, "keep_to_gpu"));
    json_decref(status);
    return one;
}

json_t *visible_gpus(struct cli *cli) {
    const char *variable = getenv("CUDA_VISIBLE_DEVICES");
    if (!variable || cli->local || (strcmp(variable, "0") == 0 && has_one_open_gpu(cli)))
        return NULL;
    bool has_index = false;
    json_t *entries = read_entries(variable, &has_index), *uuids = has_index ? ask_driver() : NULL;
    if (!uuids)
        return entries;
    json_decref(entries);
    return uuids;
}
