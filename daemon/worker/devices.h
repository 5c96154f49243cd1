// The GPUs that this process can see.
#pragma once

#include <jansson.h>

#include "daemon/worker/driver.h"
#include "daemon/worker/nvml.h"

// The worker's `devices` message, or NULL.
json_t *devices_describe(const struct driver *driver, const struct nvml *nvml, struct error *error);
bool devices_find(const struct driver *driver, const char *uuid, CUdevice *device,
                  struct error *error);
