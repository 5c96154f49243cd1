#include "daemon/runner/order.h"

#include <string.h>
#include <unistd.h>

static const char *text_at(const json_t *object, const char *name) {
    return json_string_value(json_object_get(object, name));
}

static double amount_at(const json_t *object, const char *name) {
    double value = json_number_value(json_object_get(object, name));
    return value < 0 ? 0 : value > 0x1p62 ? 0x1p62 : value;
}

static bool parse_options(struct order *order, const json_t *options, struct error *error) {
    const char *mode = text_at(options, "mode");
    order->mode = !mode                          ? MODE_TUNE
                  : strcmp(mode, "lookup") == 0  ? MODE_LOOKUP
                  : strcmp(mode, "outputs") == 0 ? MODE_OUTPUTS
                                                 : MODE_TUNE;
    const json_t *parameters = json_object_get(options, "parameters");
    order->parameters = json_is_object(parameters) ? parameters : NULL;
    order->exhaustive = json_is_true(json_object_get(options, "exhaustive"));
    order->budget = (size_t)amount_at(options, "budget");
    order->time_s = amount_at(options, "time_s");
    order->merge = text_at(options, "merge");

    const json_t *compiler = json_object_get(options, "compiler");
    order->client_compiler.toolkit = text_at(compiler, "toolkit");
    order->client_compiler.fingerprint = text_at(compiler, "fingerprint");
    order->client_compiler.parallelism = (size_t)amount_at(compiler, "parallelism");

    const json_t *shard = json_object_get(options, "shard");
    order->shard_index = (size_t)amount_at(shard, "index");
    order->shard_count = (size_t)amount_at(shard, "count");
    if (json_is_object(shard) && order->shard_index >= order->shard_count)
        return failure(error, ERROR_INPUT,
                       "options.shard: the index %zu is not below the count %zu",
                       order->shard_index, order->shard_count);
    return true;
}

static bool parse_setting(struct order *order, const json_t *message, struct error *error) {
    const json_t *device = json_object_get(message, "device");
    const json_t *limits = json_object_get(message, "limits");
    order->device_name = text_at(device, "name");
    order->arch = text_at(device, "arch");
    order->sm_count = (int)amount_at(device, "sm_count");
    order->driver = text_at(message, "driver");
    order->toolkits = json_object_get(message, "toolkits");
    order->cache = text_at(message, "cache");
    order->own_user = json_is_true(json_object_get(message, "private"));
    order->limits.gpu_bytes = (uint64_t)amount_at(limits, "gpu_bytes");
    order->limits.compilers = (size_t)amount_at(limits, "compilers");
    order->limits.job_s = amount_at(limits, "job_s");
    order->limits.compile_s = amount_at(limits, "compile_s");
    order->limits.quiet_wait_s = amount_at(limits, "quiet_wait_s");
    order->limits.launch_timeout_ms = amount_at(limits, "launch_timeout_ms");
    if (!order->device_name || !order->arch || !order->driver)
        return failure(error, ERROR_FAILED, "the runner was started without a device");
    return architecture_parse(order->arch, &order->architecture, error);
}

bool order_parse(struct order *order, json_t *message, int payload, struct error *error) {
    order->message = message;
    if (payload >= 0) {
        bool mapped = memfile_map(payload, &order->payload, error);
        close(payload);
        if (!mapped)
            return false;
    }
    if (!parse_setting(order, message, error) ||
        !parse_options(order, json_object_get(message, "options"), error) ||
        !bundle_unpack(&order->bundle, json_object_get(message, "files"), order->payload.data,
                       order->payload.size, error))
        return false;
    order->request = request_parse(json_object_get(message, "request"), order->sm_count, error);
    return order->request && request_check_files(order->request, &order->bundle, error);
}

void order_clear(struct order *order) {
    if (order->request)
        request_destroy(order->request);
    bundle_clear(&order->bundle);
    memfile_unmap(&order->payload);
    json_decref(order->message);
}
