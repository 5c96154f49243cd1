// The commands that look after the service and its store, and how they read its replies. A member
// that is missing reads as "" or 0, so that they work with an older or a newer daemon.
#pragma once

#include <jansson.h>

#include "client/tunectl/cli.h"

typedef bool service_command(struct cli *cli, int argc, char **argv, struct error *error);
service_command run_status, run_jobs, run_cancel, run_metrics;
service_command run_pin, run_unpin, run_publish, run_unpublish, run_gc;
service_command run_doctor;

static inline const char *text_in(const json_t *object, const char *name) {
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

static inline double number_in(const json_t *object, const char *name) {
    return json_number_value(json_object_get(object, name));
}

static inline bool flag_in(const json_t *object, const char *name) {
    return json_is_true(json_object_get(object, name));
}
