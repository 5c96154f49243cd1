#include <string.h>

#include "proto/fields.h"
#include "proto/request/request.h"
#include "proto/result/result.h"

#define FIELD(member, kind) #member, offsetof(struct candidate, member), kind

static const struct field_spec identity_fields[] = {
    {FIELD(parameters, FIELD_OBJECT), .always = true},
    {FIELD(carveout, FIELD_INT), .always = true},
    {0},
};

static const struct field_spec launch_fields[] = {
    {FIELD(block, FIELD_TRIPLE), .always = true},
    {FIELD(grid, FIELD_TRIPLE), .always = true},
    {FIELD(shared, FIELD_INT64), .always = true},
    {0},
};

static const struct field_spec outcome_fields[] = {
    {FIELD(cluster, FIELD_TRIPLE)},
    {FIELD(steps, FIELD_ARRAY)},
    {FIELD(reason, FIELD_TEXT)},
    {FIELD(time_us, FIELD_MEASURE)},
    {FIELD(spread, FIELD_MEASURE)},
    {FIELD(samples, FIELD_INT)},
    {FIELD(untimed_carveouts, FIELD_INT)},
    {FIELD(registers, FIELD_INT)},
    {FIELD(occupancy, FIELD_MEASURE)},
    {FIELD(limiter, FIELD_TEXT)},
    {0},
};

static const char *const status_names[STATUS_COUNT] = {
    [STATUS_OK] = "ok",
    [STATUS_COMPILE_ERROR] = "compile_error",
    [STATUS_UNLAUNCHABLE] = "unlaunchable",
    [STATUS_WRONG_RESULT] = "wrong_result",
    [STATUS_OUT_OF_BOUNDS] = "out_of_bounds",
    [STATUS_FAULT] = "fault",
    [STATUS_TIMEOUT] = "timeout",
    [STATUS_SKIPPED] = "skipped",
};

const char *status_name(enum status status) {
    return status_names[status];
}

struct launch candidate_launch(const struct candidate *candidate) {
    struct launch launch = {.shared = candidate->shared, .repeat = 1};
    memcpy(launch.block, candidate->block, sizeof launch.block);
    memcpy(launch.grid, candidate->grid, sizeof launch.grid);
    memcpy(launch.cluster, candidate->cluster, sizeof launch.cluster);
    return launch;
}

void candidate_set_launch(struct candidate *candidate, const struct launch *launch) {
    memcpy(candidate->block, launch->block, sizeof candidate->block);
    memcpy(candidate->grid, launch->grid, sizeof candidate->grid);
    memcpy(candidate->cluster, launch->cluster, sizeof candidate->cluster);
    candidate->shared = launch->shared;
}

static bool has_launch(const struct candidate *candidate) {
    for (int axis = 0; axis < 3; axis++)
        if (candidate->block[axis] || candidate->grid[axis])
            return true;
    return candidate->shared != 0;
}

json_t *candidate_to_json(const struct candidate *candidate) {
    json_t *json = json_object();
    // A measured candidate has a spread, even when all of its samples were equal.
    bool zero_spread = candidate->time_us > 0 && candidate->samples > 1 && candidate->spread == 0;
    if (fields_write(identity_fields, candidate, json) &&
        json_object_set_new(json, "status", json_string(status_name(candidate->status))) == 0 &&
        (!has_launch(candidate) || fields_write(launch_fields, candidate, json)) &&
        fields_write(outcome_fields, candidate, json) &&
        (!zero_spread || json_object_set_new(json, "spread", json_real(0)) == 0))
        return json;
    json_decref(json);
    return NULL;
}

static bool read_status(struct candidate *candidate, const json_t *json, struct error *error) {
    const char *name = json ? json_string_value(json) : "ok";
    candidate->status = word_position(name, status_names, STATUS_COUNT);
    return candidate->status < STATUS_COUNT ||
           failure(error, ERROR_INPUT, "status \"%.40s\" is not known", name ? name : "");
}

bool candidate_from_json(struct candidate *candidate, const json_t *json, struct error *error) {
    *candidate = (struct candidate){.carveout = -1};
    if (!json_is_object(json))
        return failure(error, ERROR_INPUT, "a candidate must be an object");
    if (fields_read(identity_fields, candidate, json, error) &&
        fields_read(launch_fields, candidate, json, error) &&
        fields_read(outcome_fields, candidate, json, error) &&
        read_status(candidate, json_object_get(json, "status"), error))
        return true;
    candidate_clear(candidate);
    return false;
}

void candidate_clear(struct candidate *candidate) {
    fields_free(identity_fields, candidate);
    fields_free(outcome_fields, candidate);
    *candidate = (struct candidate){0};
}

bool candidate_json_is_skipped(const json_t *json) {
    const char *status = json_string_value(json_object_get(json, "status"));
    return status && strcmp(status, status_name(STATUS_SKIPPED)) == 0;
}
