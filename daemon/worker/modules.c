#include "daemon/worker/modules.h"

#include <stdlib.h>

#include "core/alloc.h"

static bool load_image(const struct driver *driver, const void *image, CUmodule *handle,
                       struct error *error) {
    char log[2048] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, AT(sizeof log - 1)};
    CUresult result = driver->module_load(handle, image, COUNT_OF(options), options, values);
    if (driver_check(driver, result, "load the image", error))
        return true;
    *handle = NULL;
    return failure(error, ERROR_INPUT, "%s%s%s", error->message, log[0] ? "\n" : "", log);
}

static bool find_symbols(struct module *module, struct arena *arena, const char *names,
                         struct error *error) {
    struct gpu *gpu = arena->gpu;
    module->symbols = must_calloc(arena->plan.buffer_count, sizeof *module->symbols);
    for (size_t i = 0; i < arena->plan.buffer_count; i++) {
        const struct session_buffer *buffer = &arena->plan.buffers[i];
        const struct region *region = &arena->regions[i];
        if (!buffer->symbol)
            continue;
        names += strlen(names) + 1;
        size_t size = 0;
        if (gpu->driver.module_global(&module->symbols[i], &size, module->handle, names))
            return failure(error, ERROR_INPUT, "the image has no variable `%s`", buffer->name);
        if (size < region->bytes)
            return failure(error, ERROR_INPUT,
                           "the variable `%s` has %zu bytes, but the request describes %llu",
                           buffer->name, size, (unsigned long long)region->bytes);
        if (buffer->access == ACCESS_IN)
            gpu_note(gpu, gpu->driver.copy_within(module->symbols[i], region->live, region->bytes,
                                                  gpu->stream));
    }
    return true;
}

static int attribute(struct gpu *gpu, CUfunction function, CUfunction_attribute which) {
    int value = 0;
    gpu_note(gpu, gpu->driver.function_get(&value, which, function));
    return value;
}

static void unload(struct module *module, struct gpu *gpu) {
    if (module->handle)
        gpu_note(gpu, gpu->driver.module_unload(module->handle));
    free(module->symbols);
    *module = (struct module){0};
}

bool modules_load(struct modules *modules, struct arena *arena, uint32_t id, const char *names,
                  const void *image, struct kernel_facts *facts, struct error *error) {
    struct gpu *gpu = arena->gpu;
    for (; modules->count <= id; modules->count++)
        modules->items = must_grow(modules->items, modules->count, sizeof *modules->items);
    struct module *module = &modules->items[id];
    unload(module, gpu);
    if (!load_image(&gpu->driver, image, &module->handle, error) ||
        !driver_check(&gpu->driver,
                      gpu->driver.module_function(&module->function, module->handle, names),
                      "find the kernel in its image", error) ||
        !find_symbols(module, arena, names, error)) {
        unload(module, gpu);
        return false;
    }
    CUfunction function = module->function;
    module->carveout = CARVEOUT_DEFAULT;
    module->shared_limit =
        (uint32_t)attribute(gpu, function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    *facts = (struct kernel_facts){
        .registers = attribute(gpu, function, CU_FUNC_ATTRIBUTE_NUM_REGS),
        .static_shared = attribute(gpu, function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
        .local_bytes = attribute(gpu, function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
        .max_threads = attribute(gpu, function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
    };
    return true;
}

struct module *modules_find(const struct modules *modules, uint32_t id) {
    return id < modules->count && modules->items[id].handle ? &modules->items[id] : NULL;
}

void modules_clear(struct modules *modules, struct gpu *gpu) {
    for (size_t i = 0; i < modules->count; i++)
        unload(&modules->items[i], gpu);
    free(modules->items);
    *modules = (struct modules){0};
}

CUresult module_configure(struct module *module, const struct driver *driver,
                          const struct session_trial *trial) {
    CUresult result = CUDA_SUCCESS;
    if (trial->shared > module->shared_limit) {
        result = driver->function_set(
            module->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)trial->shared);
        module->shared_limit = result ? module->shared_limit : trial->shared;
    }
    if (result == CUDA_SUCCESS && trial->carveout != module->carveout) {
        result = driver->function_set(
            module->function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, trial->carveout);
        module->carveout = result ? module->carveout : trial->carveout;
    }
    return result;
}
