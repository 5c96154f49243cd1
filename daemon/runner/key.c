#include "daemon/runner/key.h"

#include <stdlib.h>
#include <string.h>

#include "core/alloc.h"
#include "core/image/name.h"
#include "daemon/runner/baseline.h"
#include "daemon/runner/binaries.h"
#include "daemon/runner/ledger.h"

#define MAX_COMPILED_VARIANTS 16
#define MAX_IMAGE_VARIANTS 64

static int compare_hashes(const void *a, const void *b) {
    return memcmp(a, b, sizeof(struct hash));
}

// Sorted, so that the order of parameters and files does not matter.
static void add_set(struct hasher *hasher, struct hash *hashes, size_t count) {
    qsort(hashes, count, sizeof *hashes, compare_hashes);
    hasher_add(hasher, hashes, count * sizeof *hashes);
}

static bool build_all(struct job *job, const bool *shaping) {
    bool seen[MAX_IMAGE_VARIANTS] = {0};
    for (size_t point = 0; point < job->space.count; point++) {
        size_t index = variant_index(job, shaping, point);
        if (!seen[index] && !binaries_want(job, point))
            return false;
        seen[index] = true;
    }
    if (!baseline_await(job))
        return false;
    for (size_t i = 0; i < job->binaries.count; i++)
        if (!binaries_await(job, job->binaries.items[i]))
            return false;
    return true;
}

// What picks a binary, without its file's name, and what the binary is.
static struct hash binary_identity(const struct job *job, const struct binary *binary) {
    struct hasher hasher;
    hasher_start(&hasher, "binary");
    hasher_add_text(&hasher, binary->variant.name);
    for (size_t i = 0; i < binary->variant.define_count; i++)
        hasher_add_text(&hasher, binary->variant.defines[i]);
    hasher_add_integer(&hasher, binary->variant.max_registers);
    size_t file = 0;
    while (strcmp(job->order.bundle.files[file].name, binary->variant.file) != 0)
        file++;
    hasher_add_integer(&hasher, (int64_t)file);
    hasher_add_integer(&hasher, binary->state);
    char *plain = name_plain(binary->loadable.kernel.name ? binary->loadable.kernel.name : "");
    hasher_add_text(&hasher, plain);
    free(plain);
    hasher_add_hash(&hasher, binary->loadable.code);
    hasher_add_text(&hasher, binary->loadable.kernel.toolkit);
    return hasher_finish(&hasher);
}

static bool add_code(struct job *job, struct hasher *hasher) {
    bool shaping[REQUEST_MAX_PARAMETERS], compiled = job->binaries.builder != NULL;
    if (variant_bound(job, shaping) > (compiled ? MAX_COMPILED_VARIANTS : MAX_IMAGE_VARIANTS)) {
        hasher_add_hash(hasher, job->binaries.fingerprint);
        for (size_t i = 0; i < job->order.bundle.count; i++)
            if (job->order.bundle.files[i].role != FILE_DATA)
                hasher_add_hash(hasher, job->order.bundle.files[i].hash);
        return compiled || baseline_await(job);
    }
    if (!build_all(job, shaping))
        return false;
    struct hash hashes[MAX_IMAGE_VARIANTS];
    for (size_t i = 0; i < job->binaries.count; i++)
        hashes[i] = binary_identity(job, job->binaries.items[i]);
    add_set(hasher, hashes, job->binaries.count);
    return true;
}

bool key_find(struct job *job) {
    const struct order *order = &job->order;
    struct result *result = &job->result;
    struct hasher hasher;
    hasher_start(&hasher, "key 1");
    if (!add_code(job, &hasher))
        return false;
    const struct binary *binary = job->baseline->binary;
    const char *toolkit =
        binary->compiled ? job->binaries.toolkit : binary->loadable.kernel.toolkit;
    result->toolkit = must(strdup(toolkit[0] ? toolkit : "unknown"));
    hasher_add_hash(&hasher, request_meaning(job->request, &order->bundle));
    hasher_add_text(&hasher, result->toolkit);
    hasher_add_text(&hasher, order->device_name);
    hasher_add_text(&hasher, order->arch);
    hasher_add_integer(&hasher, order->sm_count);
    hasher_add_text(&hasher, order->driver);
    result->key = must(strdup(hash_format(hasher_finish(&hasher)).text));
    result->shape = must(strdup(hash_format(request_shape(job->request)).text));
    return true;
}
