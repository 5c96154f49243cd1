// Kernel Launcher's wisdom files: a header line, then a measurement on each line, in milliseconds.
#include <string.h>

#include "client/tunectl/exchange/foreign.h"
#include "core/alloc.h"

static bool read_record(const json_t *header, const json_t *record, struct hints *hints,
                        struct error *error) {
    const json_t *names = json_object_get(header, "tunable_parameters");
    const json_t *values = json_object_get(record, "config");
    const json_t *time = json_object_get(record, "time");
    if (json_array_size(values) != json_array_size(names))
        return failure(error, ERROR_INPUT,
                       "`config` has %zu values, but the header names %zu parameters",
                       json_array_size(values), json_array_size(names));
    if (!json_is_number(time))
        return failure(error, ERROR_INPUT, "it has no `time`, and no other objective is of use");
    struct observation observation = {
        .source = "kernel_launcher",
        .kernel = member_text(header, "key"),
        .device = member_text(json_object_get(record, "environment"), "device_name"),
        .problem = json_object_get(record, "problem_size"),
        .parameters = must(json_object()),
        .carveout = -1,
        .time_us = 1000 * json_number_value(time),
    };
    for (size_t i = 0; i < json_array_size(names); i++)
        json_object_set(observation.parameters, json_string_value(json_array_get(names, i)),
                        json_array_get(values, i));
    bool ok = hints_add(hints, &observation, error);
    json_decref(observation.parameters);
    return ok;
}

bool wisdom_read(const json_t *header, const struct buffer *text, struct hints *hints,
                 struct error *error) {
    const char *line = text->data, *stop = line + text->size;
    bool first = true;
    for (size_t number = 1; line < stop; number++) {
        const char *newline = memchr(line, '\n', (size_t)(stop - line));
        size_t size = (size_t)((newline ? newline : stop) - line);
        if (strspn(line, " \t\r") < size) {
            json_error_t syntax;
            json_t *record = json_loadb(line, size, 0, &syntax);
            bool ok = record ? first || read_record(header, record, hints, error)
                             : failure(error, ERROR_INPUT, "not JSON: %s", syntax.text);
            json_decref(record);
            if (!ok)
                return failure_within(error, "line %zu: ", number);
            first = false;
        }
        line += size + 1;
    }
    return true;
}
