// A GPU or MIG slice, as a worker describes it.
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#define UUID_BYTES 96
#define DRIVER_BYTES 64

struct device {
    char uuid[UUID_BYTES];
    char slice[UUID_BYTES]; // what CUDA_VISIBLE_DEVICES must hold to see it; "" for a whole GPU
    char name[256], arch[16];
    int sm_count;
    int64_t memory;
};

bool device_from_json(struct device *device, json_t *json);
json_t *device_to_json(const struct device *device);
// As people know it, and `nvidia-smi -L` prints it.
const char *device_label(const struct device *device);
// Equal models share results and the queue.
bool device_same_model(const struct device *a, const struct device *b);
// Whether `wanted` is the UUID or the start of it, in any case and with or without "GPU-" or
// "MIG-".
bool uuid_matches(const char *uuid, const char *wanted);
