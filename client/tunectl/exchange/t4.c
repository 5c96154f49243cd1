// T4, the results format of the Open Autotuning schemas. It has no place for a kernel's name or a
// device, so each item that we write carries those in a member of our own.
#include <string.h>

#include "client/tunectl/exchange/foreign.h"
#include "client/tunectl/exchange/writer.h"
#include "core/alloc.h"

#define EXTENSION "gpu_tuned"
#define CARVEOUT "shared_memory_carveout"

// When reading, the first status with a name stands for it.
static const char *const invalidities[STATUS_COUNT] = {
    [STATUS_OK] = "correct",
    [STATUS_COMPILE_ERROR] = "compile",
    [STATUS_UNLAUNCHABLE] = "runtime",
    [STATUS_WRONG_RESULT] = "correctness",
    [STATUS_OUT_OF_BOUNDS] = "correctness",
    [STATUS_FAULT] = "runtime",
    [STATUS_TIMEOUT] = "timeout",
    [STATUS_SKIPPED] = "constraints",
};

static bool begin(struct document *document, struct error *error) {
    (void)error;
    fputs("{\"schema_version\": \"1.0.0\", \"metadata\": {\"timeunit\": \"milliseconds\"}, "
          "\"results\": [",
          document->file);
    return true;
}

static json_t *make_item(const struct result *result, const struct candidate *candidate,
                         bool carveouts) {
    bool ok = candidate->status == STATUS_OK;
    double time_ms = candidate->time_us / 1000;
    json_t *configuration = must(json_object());
    json_object_update(configuration, candidate->parameters);
    if (carveouts)
        json_object_set_new(configuration, CARVEOUT, json_integer(candidate->carveout));
    json_t *value = ok ? json_real(time_ms) : json_string(status_name(candidate->status));
    return must(json_pack(
        "{so so ss si s[s] s[{ss so ss}] s{ss* ss* ss* sO* sb ss ss*}}", "configuration",
        configuration, "times", ok ? json_pack("{s[f]}", "runtimes", time_ms) : json_object(),
        "invalidity", invalidities[candidate->status], "correctness", (int)ok, "objectives", "time",
        "measurements", "name", "time", "value", value, "unit", "ms", EXTENSION, "id", result->id,
        "kernel", result->kernel, "device", result->device.name, "problem", result->problem,
        "verified", result->verified, "status", status_name(candidate->status), "reason",
        candidate->reason));
}

static void write_result(struct document *document, const struct result *result) {
    bool carveouts = false;
    for (size_t i = 0; i < result->candidate_count; i++)
        carveouts |= result->candidates[i].carveout != -1;
    for (size_t i = 0; i < result->candidate_count; i++) {
        if (result->candidates[i].status == STATUS_SKIPPED)
            continue;
        json_t *item = make_item(result, &result->candidates[i], carveouts);
        fputs(document->items++ ? ",\n" : "\n", document->file);
        json_dumpf(item, document->file, JSON_REAL_PRECISION(9));
        json_decref(item);
    }
}

static bool end(struct document *document, struct error *error) {
    (void)error;
    fputs("\n]}\n", document->file);
    return true;
}

const struct writer t4_writer = {.begin = begin, .result = write_result, .end = end};

// Leaves `microseconds` alone if no unit is named.
static bool read_unit(const char *name, double *microseconds, struct error *error) {
    static const struct {
        const char *name;
        double microseconds;
    } units[] = {
        {"s", 1e6}, {"seconds", 1e6},    {"ms", 1e3}, {"milliseconds", 1e3}, {"miliseconds", 1e3},
        {"us", 1},  {"microseconds", 1}, {"µs", 1},   {"nanoseconds", 1e-3}, {"ns", 1e-3},
    };
    if (!name || !*name)
        return true;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcasecmp(name, units[i].name) == 0) {
            *microseconds = units[i].microseconds;
            return true;
        }
    return failure(error, ERROR_INPUT,
                   "the time unit \"%.40s\" is none of seconds, milliseconds, microseconds and "
                   "nanoseconds",
                   name);
}

static double mean(const json_t *value) {
    double sum = json_number_value(value);
    for (size_t i = 0; i < json_array_size(value); i++)
        sum += json_number_value(json_array_get(value, i)) / (double)json_array_size(value);
    return sum;
}

// The measurement named "time", else the mean of the run times.
static bool read_time(const json_t *item, double unit, double *time_us, struct error *error) {
    const json_t *measurements = json_object_get(item, "measurements");
    *time_us = unit * mean(json_object_get(json_object_get(item, "times"), "runtimes"));
    for (size_t i = 0; i < json_array_size(measurements); i++) {
        const json_t *measurement = json_array_get(measurements, i);
        const char *name = member_text(measurement, "name");
        double value = mean(json_object_get(measurement, "value"));
        if (!name || strcasecmp(name, "time") != 0 || value <= 0)
            continue;
        if (!read_unit(member_text(measurement, "unit"), &unit, error))
            return false;
        *time_us = unit * value;
        break;
    }
    return true;
}

static bool read_status(const char *invalidity, enum status *status, struct error *error) {
    for (int i = 0; invalidity && i < STATUS_COUNT; i++)
        if (strcmp(invalidity, invalidities[i]) == 0) {
            *status = (enum status)i;
            return true;
        }
    return failure(error, ERROR_INPUT,
                   "`invalidity` must be correct, compile, runtime, correctness, timeout or "
                   "constraints");
}

static bool read_item(const json_t *item, double unit, struct hints *hints, struct error *error) {
    const json_t *ours = json_object_get(item, EXTENSION);
    struct observation observation = {
        .source = "t4",
        .kernel = member_text(ours, "kernel"),
        .device = member_text(ours, "device"),
        .problem = json_object_get(ours, "problem"),
        .parameters = json_object_get(item, "configuration"),
        .carveout = -1,
    };
    const json_t *carveout = json_object_get(observation.parameters, CARVEOUT);
    if (ours && json_is_integer(carveout)) {
        observation.carveout = (int)json_integer_value(carveout);
        json_object_del(observation.parameters, CARVEOUT);
    }
    return read_status(member_text(item, "invalidity"), &observation.status, error) &&
           read_time(item, unit, &observation.time_us, error) &&
           (observation.status == STATUS_SKIPPED || hints_add(hints, &observation, error));
}

bool t4_read(const json_t *json, struct hints *hints, struct error *error) {
    const json_t *items = json_object_get(json, "results");
    double unit = 1e3;
    if (!read_unit(member_text(json_object_get(json, "metadata"), "timeunit"), &unit, error))
        return false;
    for (size_t i = 0; i < json_array_size(items); i++)
        if (!read_item(json_array_get(items, i), unit, hints, error))
            return failure_within(error, "results[%zu]: ", i);
    return true;
}
