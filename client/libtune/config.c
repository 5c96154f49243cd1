#include "client/libtune/config.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_THREADS 1024

// The limits that all GPUs share. They also make the values fit the config's fields.
static bool check_launch(const int64_t block[3], const int64_t grid[3], int64_t shared,
                         struct error *error) {
    static const int64_t block_limits[] = {MAX_THREADS, MAX_THREADS, 64};
    static const int64_t grid_limits[] = {INT32_MAX, 65535, 65535};
    for (int i = 0; i < 6; i++) {
        int64_t value = i < 3 ? block[i] : grid[i - 3];
        int64_t limit = i < 3 ? block_limits[i] : grid_limits[i - 3];
        if (value < 1 || value > limit)
            return failure(error, ERROR_INPUT, "%s %c is %" PRId64 ", but must be 1 to %" PRId64,
                           i < 3 ? "block" : "grid", "xyz"[i % 3], value, limit);
    }
    if (block[0] * block[1] * block[2] > MAX_THREADS)
        return failure(error, ERROR_INPUT, "a block has %" PRId64 " threads, above the limit of %d",
                       block[0] * block[1] * block[2], MAX_THREADS);
    if (shared < 0 || shared > INT32_MAX)
        return failure(error, ERROR_INPUT, "dynamic shared memory is %" PRId64 " bytes", shared);
    return true;
}

// Names and values take turns, each with its NUL, and an empty name ends them.
static bool pack_parameters(char *out, size_t capacity, json_t *parameters, struct error *error) {
    const char *name;
    json_t *value;
    size_t size = 0;
    json_object_foreach (parameters, name, value) {
        int length =
            json_is_string(value)
                ? snprintf(out + size, capacity - size, "%s%c%s", name, 0, json_string_value(value))
                : snprintf(out + size, capacity - size, "%s%c%" JSON_INTEGER_FORMAT, name, 0,
                           json_integer_value(value));
        size += (size_t)length + 1;
        if (length < 0 || size >= capacity)
            return failure(error, ERROR_INPUT,
                           "the parameters' names and values take more than %zu bytes", capacity);
    }
    return true;
}

static bool take_candidate(struct tune_config *config, const struct candidate *candidate,
                           enum tune_source source, struct error *error) {
    struct tune_config next = {
        .source = source, .shared = (unsigned)candidate->shared, .carveout = candidate->carveout};
    if (!check_launch(candidate->block, candidate->grid, candidate->shared, error) ||
        !pack_parameters(next.parameters, sizeof next.parameters, candidate->parameters, error))
        return false;
    for (int axis = 0; axis < 3; axis++) {
        next.block[axis] = (unsigned)candidate->block[axis];
        next.grid[axis] = (unsigned)candidate->grid[axis];
    }
    *config = next;
    return true;
}

bool config_from_baseline(struct tune_config *config, const struct request *request,
                          struct error *error) {
    struct launch launch;
    if (!request_launch(request, request->baseline, &launch, error))
        return failure_within(error, "the baseline cannot launch: ");
    struct candidate baseline = {configuration_to_json(request, request->baseline),
                                 CARVEOUT_DEFAULT, .shared = launch.shared};
    if (!baseline.parameters)
        return failure_memory(error);
    memcpy(baseline.block, launch.block, sizeof launch.block);
    memcpy(baseline.grid, launch.grid, sizeof launch.grid);
    bool ok = take_candidate(config, &baseline, TUNE_FROM_BASELINE, error);
    candidate_clear(&baseline);
    return ok || failure_within(error, "the baseline cannot launch: ");
}

bool config_from_result(struct tune_config *config, const struct result *result,
                        enum tune_source source, struct error *error) {
    if (!take_candidate(config, &result->best, source, error))
        return failure(error, ERROR_FAILED, "the daemon's answer cannot be launched: %s",
                       error->message);
    if (source == TUNE_FROM_HINT)
        return true;
    config->verified = result->verified;
    config->disturbed = result->disturbed;
    config->partial = result->search.effort == EFFORT_PARTIAL;
    config->has_image = result->has_image;
    config->time_us = result->best.time_us;
    config->speedup = result->speedup;
    if (result->id)
        memcpy(config->id, result->id, strnlen(result->id, sizeof config->id - 1));
    if (result->image_hash)
        memcpy(config->image_hash, result->image_hash,
               strnlen(result->image_hash, sizeof config->image_hash - 1));
    return true;
}

void config_explain(struct tune_config *config, const char *cause) {
    static const char *const origins[] = {
        [TUNE_FROM_NOWHERE] = "nothing to launch",
        [TUNE_FROM_BASELINE] = "the baseline",
        [TUNE_FROM_HINT] = "another size's winner, UNVERIFIED",
        [TUNE_FROM_STORE] = "the stored winner",
        [TUNE_FROM_SEARCH] = "the winner, tuned just now",
    };
    bool unverified = config->source >= TUNE_FROM_STORE && !config->verified;
    snprintf(config->message, sizeof config->message, "%s%s%s%s%s%s", origins[config->source],
             unverified ? ", UNVERIFIED" : "", config->disturbed ? ", disturbed" : "",
             config->partial ? ", partial" : "", cause ? ": " : "", cause ? cause : "");
    utf8_repair(config->message);
}

const char *tune_parameter_text(const struct tune_config *config, const char *name) {
    for (const char *at = config && name ? config->parameters : ""; *at;) {
        const char *value = at + strlen(at) + 1;
        if (strcmp(at, name) == 0)
            return value;
        at = value + strlen(value) + 1;
    }
    return NULL;
}

int64_t tune_parameter(const struct tune_config *config, const char *name, int64_t otherwise) {
    const char *text = tune_parameter_text(config, name);
    char *end = NULL;
    int64_t value = text ? strtoll(text, &end, 10) : 0;
    return text && end != text && !*end ? value : otherwise;
}
