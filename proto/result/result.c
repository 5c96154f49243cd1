#include "proto/result/result.h"

#include <stdlib.h>
#include <string.h>

#include "proto/fields.h"

#define FIELD(member, kind) #member, offsetof(struct result, member), kind
#define INNER(name, member, kind) name, offsetof(struct result, member), kind, true

static const struct field_spec head_fields[] = {
    {FIELD(id, FIELD_TEXT)},
    {FIELD(kernel, FIELD_TEXT)},
    {FIELD(problem, FIELD_OBJECT), .always = true},
    {FIELD(cached, FIELD_BOOL), .always = true},
    {FIELD(verified, FIELD_BOOL), .always = true},
    {FIELD(disturbed, FIELD_BOOL), .always = true},
    {FIELD(hint, FIELD_BOOL), .always = true},
    {FIELD(cold_cache, FIELD_BOOL), .always = true},
    {FIELD(driver, FIELD_TEXT)},
    {FIELD(toolkit, FIELD_TEXT)},
    {FIELD(compiler, FIELD_TEXT)},
    {0},
};

static const struct field_spec tail_fields[] = {
    {FIELD(speedup, FIELD_MEASURE)},
    {FIELD(why, FIELD_TEXT)},
    {FIELD(symbol, FIELD_TEXT)},
    {FIELD(program, FIELD_OBJECT)},
    {FIELD(sizes, FIELD_OBJECT)},
    {FIELD(has_image, FIELD_BOOL), .always = true},
    {FIELD(image_hash, FIELD_TEXT)},
    {FIELD(guessed, FIELD_TEXT)},
    {FIELD(key, FIELD_TEXT)},
    {FIELD(shape, FIELD_TEXT)},
    {FIELD(rules, FIELD_INT64), .always = true},
    {FIELD(pinned, FIELD_BOOL), .always = true},
    {FIELD(published, FIELD_BOOL), .always = true},
    {FIELD(stale, FIELD_BOOL), .always = true},
    {FIELD(outdated, FIELD_BOOL), .always = true},
    {FIELD(created, FIELD_INT64)},
    {FIELD(elapsed_s, FIELD_MEASURE), .always = true},
    {0},
};

// User 0 is a user too, so a result has an owner exactly when it is stored.
static const struct field_spec stored_fields[] = {
    {FIELD(owner, FIELD_INT64), .always = true},
    {0},
};

static const struct field_spec device_fields[] = {
    {INNER("name", device.name, FIELD_TEXT)},
    {INNER("arch", device.arch, FIELD_TEXT)},
    {INNER("sm_count", device.sm_count, FIELD_INT)},
    {0},
};

static const struct field_spec search_fields[] = {
    {INNER("combinations", search.combinations, FIELD_COUNT)},
    {INNER("tried", search.tried, FIELD_INT64)},
    {"untimed_carveouts", offsetof(struct result, search.untimed_carveouts), FIELD_INT64},
    {0},
};

static const struct field_spec check_fields[] = {
    {INNER("buffer", check.buffer, FIELD_TEXT)},
    {INNER("tolerance", check.tolerance, FIELD_TEXT)},
    {INNER("rtol", check.rtol, FIELD_MEASURE)},
    {INNER("atol", check.atol, FIELD_MEASURE)},
    {INNER("largest_error", check.largest_error, FIELD_MEASURE)},
    {INNER("share", check.share, FIELD_MEASURE)},
    {INNER("input_sets", check.input_sets, FIELD_INT)},
    {0},
};

static const struct field_spec phase_fields[] = {
    {INNER("queue_s", phases.queue_s, FIELD_MEASURE)},
    {INNER("compile_s", phases.compile_s, FIELD_MEASURE)},
    {INNER("load_s", phases.load_s, FIELD_MEASURE)},
    {INNER("fill_s", phases.fill_s, FIELD_MEASURE)},
    {INNER("check_s", phases.check_s, FIELD_MEASURE)},
    {INNER("measure_s", phases.measure_s, FIELD_MEASURE)},
    {INNER("store_s", phases.store_s, FIELD_MEASURE)},
    {INNER("gpu_busy_s", phases.gpu_busy_s, FIELD_MEASURE)},
    {0},
};

static const char *const effort_names[] = {
    [EFFORT_PARTIAL] = "partial",
    [EFFORT_SETTLED] = "settled",
    [EFFORT_EXHAUSTIVE] = "exhaustive",
};

const char *effort_name(enum effort effort) {
    return effort_names[effort];
}

// Returns the member, borrowed, or NULL.
static json_t *add(json_t *json, const char *name, json_t *member) {
    return json_object_set_new(json, name, member) == 0 ? member : NULL;
}

static bool write_search(const struct result *result, json_t *json) {
    json_t *search = add(json, "search", json_object());
    return add(search, "effort", json_string(effort_name(result->search.effort))) &&
           fields_write(search_fields, result, search);
}

static bool write_lists(const struct result *result, json_t *json) {
    json_t *list = add(json, "warnings", json_array());
    for (size_t i = 0; i < result->warning_count; i++)
        if (json_array_append_new(list, text_to_json(result->warnings[i])) != 0)
            return false;
    if (list && result->candidates)
        list = add(json, "candidates", json_array());
    for (size_t i = 0; result->candidates && i < result->candidate_count; i++)
        if (json_array_append_new(list, candidate_to_json(&result->candidates[i])) != 0)
            return false;
    return list;
}

json_t *result_to_json(const struct result *result) {
    json_t *json = json_object();
    if (fields_write(head_fields, result, json) &&
        fields_write(device_fields, result, add(json, "device", json_object())) &&
        add(json, "best", candidate_to_json(&result->best)) &&
        (!result->baseline.parameters ||
         add(json, "baseline", candidate_to_json(&result->baseline))) &&
        fields_write(tail_fields, result, json) &&
        (!(result->id || result->owner) || fields_write(stored_fields, result, json)) &&
        write_search(result, json) &&
        (!result->check.buffer ||
         fields_write(check_fields, result, add(json, "check", json_object()))) &&
        fields_write(phase_fields, result, add(json, "phases", json_object())) &&
        write_lists(result, json))
        return json;
    json_decref(json);
    return NULL;
}

static const json_t *member(const json_t *json, const char *name) {
    const json_t *found = json_object_get(json, name);
    return json_is_null(found) ? NULL : found;
}

static bool read_group(struct result *result, const json_t *json, const char *name,
                       const struct field_spec *fields, struct error *error) {
    const json_t *group = member(json, name);
    if (group && !json_is_object(group))
        return failure(error, ERROR_INPUT, "%s must be an object", name);
    return fields_read(fields, result, group, error) || failure_within(error, "%s.", name);
}

static bool read_candidate(struct candidate *candidate, const json_t *json, const char *name,
                           struct error *error) {
    const json_t *found = member(json, name);
    candidate->carveout = -1;
    return !found || candidate_from_json(candidate, found, error) ||
           failure_within(error, "%s: ", name);
}

// An effort that this version does not know counts as the least.
static enum effort read_effort(const json_t *json) {
    const char *name = json_string_value(member(member(json, "search"), "effort"));
    size_t effort = word_position(name, effort_names, EFFORT_EXHAUSTIVE + 1);
    return effort <= EFFORT_EXHAUSTIVE ? effort : EFFORT_PARTIAL;
}

static bool read_warnings(struct result *result, const json_t *list, struct error *error) {
    if (list && !json_is_array(list))
        return failure(error, ERROR_INPUT, "warnings must be an array");
    size_t count = json_array_size(list);
    if (count && !(result->warnings = calloc(count, sizeof *result->warnings)))
        return failure_memory(error);
    for (size_t i = 0; i < count; i++) {
        const char *text = json_string_value(json_array_get(list, i));
        if (!text)
            return failure(error, ERROR_INPUT, "warnings[%zu] must be a string", i);
        if (!(result->warnings[result->warning_count++] = strdup(text)))
            return failure_memory(error);
    }
    return true;
}

static bool read_candidates(struct result *result, const json_t *list, struct error *error) {
    if (!list)
        return true;
    if (!json_is_array(list))
        return failure(error, ERROR_INPUT, "candidates must be an array");
    size_t count = json_array_size(list);
    if (!(result->candidates = calloc(count + 1, sizeof *result->candidates)))
        return failure_memory(error);
    for (size_t i = 0; i < count; i++, result->candidate_count++)
        if (!candidate_from_json(&result->candidates[i], json_array_get(list, i), error))
            return failure_within(error, "candidates[%zu]: ", i);
    return true;
}

bool result_from_json(struct result *result, const json_t *json, struct error *error) {
    *result = (struct result){.rules = RULES_UNKNOWN, .search.effort = read_effort(json)};
    if (!json_is_object(json))
        return failure(error, ERROR_INPUT, "a result must be an object");
    if (fields_read(head_fields, result, json, error) &&
        fields_read(tail_fields, result, json, error) &&
        fields_read(stored_fields, result, json, error) &&
        read_group(result, json, "device", device_fields, error) &&
        read_group(result, json, "search", search_fields, error) &&
        read_group(result, json, "check", check_fields, error) &&
        read_group(result, json, "phases", phase_fields, error) &&
        read_candidate(&result->best, json, "best", error) &&
        read_candidate(&result->baseline, json, "baseline", error) &&
        read_warnings(result, member(json, "warnings"), error) &&
        read_candidates(result, member(json, "candidates"), error))
        return true;
    result_clear(result);
    return failure_within(error, "in a result, ");
}

void result_clear(struct result *result) {
    fields_free(head_fields, result);
    fields_free(tail_fields, result);
    fields_free(device_fields, result);
    fields_free(check_fields, result);
    candidate_clear(&result->best);
    candidate_clear(&result->baseline);
    for (size_t i = 0; i < result->warning_count; i++)
        free(result->warnings[i]);
    free(result->warnings);
    for (size_t i = 0; i < result->candidate_count; i++)
        candidate_clear(&result->candidates[i]);
    free(result->candidates);
    *result = (struct result){0};
}

void result_json_disown(json_t *json) {
    static const char *const names[] = {"id",        "owner", "created",  "cached",     "pinned",
                                        "published", "stale", "outdated", "image_hash", "guessed"};
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++)
        json_object_del(json, names[i]);
}
