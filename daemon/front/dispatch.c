#include "daemon/front/dispatch.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/alloc.h"
#include "daemon/front/connection.h"
#include "daemon/front/methods.h"
#include "daemon/front/service.h"
#include "daemon/front/signature.h"
#include "proto/clock.h"
#include "proto/memfile.h"

#define MAX_FINGERPRINTED_BYTES (1 << 20)

enum {
    STANDARD = 1,     // of org.varlink.service
    AFTER_PROBE = 2,  // it needs to know the driver and the GPUs
    FRESH_PROBE = 4,  // while there is no GPU, it is worth looking again
    FOR_ADMIN = 8,    // an administrator may do more
    FINGERPRINT = 16, // equal calls share their work
};

static const char own_name[] = "io.gputuned";
static const char standard_name[] = "org.varlink.service";
static const unsigned char own_description[] = {
#include "io.gputuned.inc"
    0};
static const unsigned char standard_description[] = {
#include "org.varlink.service.inc"
    0};

static void method_get_info(struct call *call) {
    call_reply(call, json_pack("{s:s, s:s, s:s, s:s, s:[s, s]}", "vendor", "gpu-tuned", "product",
                               "tuned", "version", GPU_TUNED_VERSION, "url", "man:gpu-tuned(8)",
                               "interfaces", standard_name, own_name));
}

static void method_get_description(struct call *call) {
    const char *name = call_text(call, "interface");
    bool own = strcmp(name, own_name) == 0;
    if (own || strcmp(name, standard_name) == 0)
        call_reply(call,
                   json_pack("{s:s}", "description", own ? own_description : standard_description));
    else
        call_fail_standard(call, "InterfaceNotFound", "interface", name);
}

static const struct method methods[] = {
    {"Lookup", method_lookup, AFTER_PROBE},
    {"Tune", method_tune, AFTER_PROBE | FRESH_PROBE | FINGERPRINT},
    {"Upload", method_upload},
    {"Supply", method_supply},
    {"List", method_store, AFTER_PROBE | FOR_ADMIN},
    {"Show", method_store, AFTER_PROBE | FOR_ADMIN},
    {"GetImage", method_store, FOR_ADMIN},
    {"Forget", method_store, FOR_ADMIN},
    {"Pin", method_store, FOR_ADMIN},
    {"Publish", method_store, FOR_ADMIN},
    {"Collect", method_store, AFTER_PROBE | FOR_ADMIN},
    {"Export", method_store, FOR_ADMIN},
    {"Import", method_store, FOR_ADMIN},
    {"Status", method_status, AFTER_PROBE | FOR_ADMIN},
    {"Jobs", method_jobs, FOR_ADMIN},
    {"Cancel", method_cancel, FOR_ADMIN},
    {"Metrics", method_metrics, AFTER_PROBE},
    {"GetInfo", method_get_info, STANDARD},
    {"GetInterfaceDescription", method_get_description, STANDARD},
};

void dispatcher_init(struct dispatcher *dispatcher) {
    TAILQ_INIT(&dispatcher->deferred);
    dispatcher->signatures = must_calloc(COUNT_OF(methods), sizeof *dispatcher->signatures);
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        dispatcher->signatures[i] = must(signature_create(
            (const char *)(methods[i].flags & STANDARD ? standard_description : own_description),
            methods[i].name));
}

void dispatcher_clear(struct dispatcher *dispatcher) {
    for (size_t i = 0; dispatcher->signatures && i < COUNT_OF(methods); i++)
        signature_destroy(dispatcher->signatures[i]);
    free(dispatcher->signatures);
}

// This and the next two end the call when they return false.
static bool find_method(struct call *call, const char *name) {
    const char *dot = name ? strrchr(name, '.') : NULL;
    if (!dot) {
        call_fail_standard(call, "InvalidParameter", "parameter", "method");
        return false;
    }
    char *interface = must(strndup(name, (size_t)(dot - name)));
    bool standard = strcmp(interface, standard_name) == 0;
    bool known = standard || strcmp(interface, own_name) == 0;
    for (size_t i = 0; known && i < COUNT_OF(methods) && !call->method; i++)
        if (standard == (methods[i].flags & STANDARD) && strcmp(methods[i].name, dot + 1) == 0)
            call->method = &methods[i];
    bool found = call->method;
    if (!known)
        call_fail_standard(call, "InterfaceNotFound", "interface", interface);
    else if (!found)
        call_fail_standard(call, "MethodNotFound", "method", name);
    free(interface);
    return found;
}

static bool take_parameters(struct call *call, const struct message *message) {
    struct error error;
    // The link found room for it, but that may have been taken while it was parsed.
    if (message->weight > BULK_THRESHOLD && !user_has_room(call->user, message->weight, &error)) {
        call_fail(call, &error);
        return false;
    }
    call->weight = message->weight;
    call->user->input.used += call->weight;
    json_t *given = json_object_get(message->json, "parameters");
    call->parameters = given && !json_is_null(given) ? json_incref(given) : must(json_object());
    struct buffer path = {0};
    bool valid = signature_check(call->service->dispatcher.signatures[call->method - methods],
                                 call->parameters, &path);
    if (!valid)
        call_fail_standard(call, "InvalidParameter", "parameter",
                           path.size ? path.data : "parameters");
    buffer_clear(&path);
    return valid;
}

static bool open_payload(struct call *call, size_t *size, struct error *error) {
    if (call->payload < 0) {
        call->payload = connection_take_upload(call->connection);
        if (call->payload < 0)
            return failure(error, ERROR_INPUT,
                           "the call announces a payload, and none came. Send a sealed memfd with "
                           "its first byte, or call Upload before it");
        if (!memfile_seal(call->payload, error))
            return false;
    }
    return memfile_size(call->payload, size, error) && user_has_room(call->user, *size, error);
}

static bool take_payload(struct call *call) {
    struct error error;
    size_t size = 0;
    if (!call_flag(call, "payload"))
        return true;
    if (!open_payload(call, &size, &error)) {
        call_fail(call, &error);
        return false;
    }
    call->payload_size = size;
    call->user->input.used += size;
    return true;
}

static void serve(struct call *call) {
    if (call->service->stopping)
        call_refuse(call, ERROR_UNAVAILABLE, "the service is stopping. Try again when it is back");
    else
        call->method->serve(call);
}

void dispatch(struct call *call, const struct message *message) {
    struct service *service = call->service;
    struct connection *connection = call->connection;
    const json_t *json = message->json;
    call->started = clock_now();
    call->more = json_is_true(json_object_get(json, "more"));
    call->oneway = json_is_true(json_object_get(json, "oneway"));
    // Taken before anything can fail, so that it is not left for the next call.
    if (json_is_true(json_object_get(json_object_get(json, "parameters"), "payload")))
        call->payload = link_take_fd(connection->link);
    service->metrics.calls++;
    if (!find_method(call, json_string_value(json_object_get(json, "method"))) ||
        !take_parameters(call, message) || !take_payload(call))
        return;
    unsigned flags = call->method->flags;
    if (flags & FOR_ADMIN)
        call->admin = peer_is_admin(connection->socket, &connection->peer, service->config);
    if (flags & FINGERPRINT && call->payload < 0 && message->size <= MAX_FINGERPRINTED_BYTES)
        call->fingerprint = hash_format(hash_bytes(message->text, message->size));
    if (flags & FRESH_PROBE)
        inventory_retry(service);
    if (flags & AFTER_PROBE && service->inventory.unsettled)
        TAILQ_INSERT_TAIL(&service->dispatcher.deferred, call, entry);
    else
        serve(call);
}

void dispatch_deferred(struct service *service) {
    for (struct call *call; (call = TAILQ_FIRST(&service->dispatcher.deferred));) {
        TAILQ_REMOVE(&service->dispatcher.deferred, call, entry);
        serve(call);
    }
}
