#include "daemon/store/method.h"

#include <malloc.h>
#include <string.h>

#include "core/alloc.h"

#define MAX_PARAMETERS 4

enum type {
    STRING,
    FLAG,
    COUNT,
    STRINGS
};

struct signature {
    const char *name;
    store_method *run;
    enum transaction transaction;
    struct declared {
        const char *name;
        enum type type;
        bool required;
    } parameters[MAX_PARAMETERS];
};

static const struct signature methods[] = {
    {"List",
     serve_list,
     TRANSACTION_READ,
     {{"kernel", STRING}, {"device", STRING}, {"toolkit", STRING}, {"all", FLAG}}},
    {"Show", serve_show, TRANSACTION_READ, {{"id", STRING, true}}},
    {"GetImage", serve_get_image, TRANSACTION_READ, {{"id", STRING, true}, {"image_hash", STRING}}},
    {"Forget", serve_forget, TRANSACTION_DURABLE, {{"id", STRING, true}}},
    {"Pin", serve_pin, TRANSACTION_DURABLE, {{"id", STRING, true}, {"pinned", FLAG, true}}},
    {"Publish",
     serve_publish,
     TRANSACTION_DURABLE,
     {{"id", STRING, true}, {"published", FLAG, true}}},
    {"Collect",
     serve_collect,
     TRANSACTION_DURABLE,
     {{"older_than_s", COUNT}, {"stale", FLAG}, {"all", FLAG}, {"dry_run", FLAG}}},
    {"Export", serve_export, TRANSACTION_READ, {{"ids", STRINGS}, {"kernel", STRING}}},
    {"Import", serve_import, TRANSACTION_DURABLE, {{"payload", FLAG, true}, {"publish", FLAG}}},
};

static const struct signature *find_method(const char *name) {
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (strcmp(methods[i].name, name) == 0)
            return &methods[i];
    return NULL;
}

bool method_is_lengthy(const char *name) {
    const struct signature *signature = find_method(name);
    return signature && (signature->run == serve_import || signature->run == serve_collect);
}

static bool has_type(const json_t *value, enum type type) {
    if (type == STRING)
        return json_is_string(value);
    if (type == FLAG)
        return json_is_boolean(value);
    if (type == COUNT)
        return json_is_integer(value) && json_integer_value(value) >= 0;
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!json_is_string(json_array_get(value, i)))
            return false;
    return json_is_array(value);
}

static bool is_declared(const struct signature *signature, const char *name) {
    for (size_t i = 0; i < MAX_PARAMETERS && signature->parameters[i].name; i++)
        if (strcmp(signature->parameters[i].name, name) == 0)
            return true;
    return false;
}

static bool check_parameters(const struct signature *signature, json_t *parameters,
                             struct error *error) {
    static const char *const wanted[] = {"a string", "true or false", "an integer, 0 or more",
                                         "an array of strings"};
    if (parameters && !json_is_null(parameters) && !json_is_object(parameters))
        return failure(error, ERROR_INPUT, "the parameters of %s must be an object",
                       signature->name);
    const char *name;
    json_t *value;
    json_object_foreach (parameters, name, value) {
        if (!is_declared(signature, name))
            return failure(error, ERROR_INPUT, "%s has no parameter '%.64s'", signature->name,
                           name);
    }
    for (size_t i = 0; i < MAX_PARAMETERS && signature->parameters[i].name; i++) {
        const struct declared *declared = &signature->parameters[i];
        value = json_object_get(parameters, declared->name);
        bool absent = !value || json_is_null(value);
        if (absent ? declared->required : !has_type(value, declared->type))
            return failure(error, ERROR_INPUT, "%s needs `%s` to be %s", signature->name,
                           declared->name, wanted[declared->type]);
    }
    return true;
}

bool serve_step(struct database *db, const char *name, struct visit *call, struct error *error) {
    const struct signature *signature = find_method(name);
    if (!signature)
        return failure(error, ERROR_INPUT, "the store has no method '%.64s'", name);
    if (call->step == 0 && !check_parameters(signature, call->parameters, error))
        return false;
    call->outcome = OUTCOME_LAST;
    database_begin(db, signature->transaction);
    bool ok = signature->run(db, call, error) && (!call->reply.failed || failure_memory(error));
    ok = database_end(db, ok, error);
    call->step++;
    // What a large import took would otherwise stay with the idle daemon.
    if (signature->run == serve_import)
        malloc_trim(0);
    return ok;
}

const char *parameter_text(const struct visit *call, const char *name) {
    return json_string_value(json_object_get(call->parameters, name));
}

bool parameter_flag(const struct visit *call, const char *name) {
    return json_is_true(json_object_get(call->parameters, name));
}

bool require_admin(const struct visit *call, const char *action, struct error *error) {
    return call->caller.admin ||
           failure(error, ERROR_DENIED, "only an administrator may %s", action);
}
