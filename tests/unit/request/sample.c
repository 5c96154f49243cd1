#include "tests/unit/request/sample.h"

#include <stdlib.h>
#include <string.h>

json_t *loose_json(const char *text) {
    struct buffer strict = {0};
    for (const char *at = text; *at; at++)
        buffer_append(&strict, *at == '\'' ? "\"" : *at == '`' ? "'" : at, 1);
    json_error_t problem;
    json_t *json = json_loads(buffer_text(&strict), 0, &problem);
    buffer_clear(&strict);
    if (!json)
        fail_msg("%s: %s", text, problem.text);
    return json;
}

json_t *sample_json(const char *changes) {
    json_t *json =
        loose_json("{'kernel': {'file': 'k.cu', 'name': 'k'}, 'problem': {'n': 1000},"
                   " 'parameters': {'block': [32, 64, 128]},"
                   " 'launch': {'block': ['block'], 'grid': ['ceil_div(n, block)']},"
                   " 'args': [{'name': 'y', 'type': 'f32', 'count': 'n', 'access': 'out'},"
                   "          {'name': 'x', 'type': 'f32', 'count': 'n', 'access': 'in'},"
                   "          {'name': 'n', 'type': 'i32', 'value': 'n'}],"
                   " 'baseline': {'block': 64}}");
    struct buffer text = {0};
    buffer_printf(&text, "{%s}", changes);
    json_t *patch = loose_json(buffer_text(&text)), *value;
    buffer_clear(&text);
    const char *name;
    json_object_foreach (patch, name, value)
        if (json_is_null(value))
            json_object_del(json, name);
        else
            json_object_set(json, name, value);
    json_decref(patch);
    return json;
}

struct request *sample_request(const char *changes) {
    struct error error;
    json_t *json = sample_json(changes);
    struct request *request = request_parse(json, 100, &error);
    json_decref(json);
    if (!request) {
        fail_msg("%s: %s", changes, error.message);
        abort();
    }
    return request;
}

void assert_contains(const char *text, const char *part) {
    if (!strstr(text, part))
        fail_msg("\"%s\" lacks \"%s\"", text, part);
}
