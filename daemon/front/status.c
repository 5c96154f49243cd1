// The methods of io.gputuned that describe the service.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/alloc.h"
#include "daemon/front/methods.h"
#include "proto/clock.h"
#include "proto/fields.h"

static json_t *devices_json(const struct inventory *inventory) {
    json_t *devices = must(json_array());
    for (size_t i = 0; i < inventory->count; i++) {
        const struct gpu *gpu = inventory->gpus[i];
        const char *state = *gpu->device.problem ? "unsupported"
                            : gpu->stuck         ? "stuck"
                            : gpu->holder        ? "busy"
                            : gpu->opened        ? "warm"
                                                 : "free";
        json_t *device = device_to_json(&gpu->device);
        json_object_update_new(device, json_pack("{s:I, s:s, s:b, s:s}", "index", (json_int_t)i,
                                                 "uuid", device_label(&gpu->device), "mig",
                                                 gpu->device.slice[0] != '\0', "state", state));
        json_array_append_new(devices, device);
    }
    return devices;
}

static json_t *sandbox_json(struct sandbox_support support, uid_t user) {
    const char *compiler = sandbox_compiler_mechanism(support);
    bool service_compiles = strcmp(compiler, "none") != 0 || user == geteuid();
    return json_pack("{s:s, s:s, s:s}", "compiler", compiler, "store",
                     sandbox_store_mechanism(support), "compile",
                     service_compiles ? "service" : "client");
}

static void on_described(void *context, json_t *store, const struct error *error) {
    struct call *call = context;
    const struct service *service = call->state;
    const struct inventory *inventory = &service->inventory;
    const struct config *config = service->commons.config;
    const struct metrics *metrics = &service->commons.metrics;
    const char *socket = service->listener.path ? service->listener.path : ""; // closed at a stop
    struct error problem;
    bool can_tune = inventory_usable(inventory, NULL, false, &problem) > 0;
    json_t *status = must(json_pack(
        "{s:s, s:i, s:f, s:b, s:o, s:I, s:b, s:b, s:s*, s:s*}", "version", GPU_TUNED_VERSION, "pid",
        getpid(), "uptime_s", clock_now() - metrics->started, "private", config->private, "socket",
        text_to_json(socket), "user", (json_int_t)call->user->uid, "admin", call->client->admin,
        "can_tune", can_tune, "problem", can_tune ? NULL : problem.message, "driver",
        inventory->driver[0] ? inventory->driver : NULL));
    json_object_set_new(status, "keep_to_gpu", json_boolean(config->keep_to_gpu));
    json_object_set_new(status, "all_gpus",
                        json_boolean(!config->gpus.count && !getenv("CUDA_VISIBLE_DEVICES")));
    json_object_set_new(status, "devices", devices_json(inventory));
    json_object_set_new(status, "toolkits", inventory_toolkits_json(inventory));
    json_object_set_new(status, "sandbox", sandbox_json(service->sandbox, call->user->uid));
    json_object_set_new(
        status, "store",
        store ? json_incref(store)
              : json_pack("{s:o, s:s}", "path", text_to_json(config->db), "error", error->message));
    json_object_set_new(status, "jobs",
                        json_pack("{s:I, s:I}", "queued",
                                  (json_int_t)(metrics->jobs - metrics->running), "running",
                                  (json_int_t)metrics->running));
    json_object_set_new(status, "connections", json_integer((json_int_t)metrics->connections));
    json_object_set_new(status, "limits", config_limits(config));
    call_reply(call, json_pack("{s:o}", "status", status));
}

bool method_status(struct service *service, struct call *call, struct error *error) {
    (void)error;
    call->state = service;
    store_describe(service->store, call->user->uid, on_described, call);
    return true;
}

static void write_gpus(struct buffer *text, const struct inventory *inventory) {
    struct error ignored;
    metrics_gauge(text, "gpus", "GPUs that can be tuned on.",
                  (double)inventory_usable(inventory, NULL, false, &ignored));
    metrics_family(text, "gpu_held_seconds_total", "counter", "Time that jobs held the GPU.");
    for (size_t i = 0; i < inventory->count; i++) {
        const struct gpu *gpu = inventory->gpus[i];
        metrics_sample(text, "gpu_held_seconds_total", "uuid", device_label(&gpu->device),
                       gpu->busy_s + (gpu->holder ? clock_now() - gpu->assigned : 0));
    }
}

static void write_store(struct buffer *text, const json_t *store) {
    static const char *const fields[][3] = {
        {"results", "store_results", "Stored results."},
        {"hints", "store_hints", "Imported hints."},
        {"file_bytes", "store_bytes", "The size of the store."},
        {"free_bytes", "store_free_bytes", "Room left for the store."},
    };
    metrics_gauge(text, "store_up", "Whether the store could be read.", store != NULL);
    metrics_gauge(text, "store_problem", "Whether it is full, damaged or no longer in its place.",
                  !store || json_object_get(store, "problem"));
    for (size_t i = 0; store && i < COUNT_OF(fields); i++)
        metrics_gauge(text, fields[i][1], fields[i][2],
                      json_number_value(json_object_get(store, fields[i][0])));
}

static void on_counted(void *context, json_t *store, const struct error *error) {
    (void)error;
    struct call *call = context;
    const struct service *service = call->state;
    struct buffer text = {0};
    metrics_write(&text, &service->commons.metrics);
    write_gpus(&text, &service->inventory);
    write_store(&text, store);
    call_reply(call, json_pack("{s:s}", "text", buffer_text(&text)));
    buffer_clear(&text);
}

bool method_metrics(struct service *service, struct call *call, struct error *error) {
    (void)error;
    call->state = service;
    store_describe(service->store, call->user->uid, on_counted, call);
    return true;
}

static json_t *job_json(const struct job *job) {
    const struct job_progress *progress = &job->waiters.progress;
    bool reported = job->state == JOB_RUNNING && strcmp(progress->phase, "queued") != 0;
    json_t *json = must(json_pack(
        "{s:I, s:I, s:s, s:s, s:s, s:s*, s:I, s:I, s:f, s:I, s:b}", "id", (json_int_t)job->id,
        "user", (json_int_t)job->user->uid, "kernel", job->kernel ? job->kernel : "", "phase",
        reported ? progress->phase : job_states[job->state].phase, "device", job->device.name,
        "uuid", job->gpu ? device_label(&job->gpu->device) : NULL, "done", progress->done, "total",
        progress->total, "elapsed_s", clock_now() - job->started, "clients",
        (json_int_t)job->waiters.count, "detached", job->waiters.detached));
    if (progress->best_us > 0)
        json_object_set_new(json, "best_us", json_real(progress->best_us));
    return json;
}

bool method_jobs(struct service *service, struct call *call, struct error *error) {
    int all = false;
    json_unpack(call->parameters, "{s?b}", "all", &all);
    if (all && !call->client->admin)
        return failure(error, ERROR_DENIED, "only an administrator may see other users' jobs");
    if (!user_keeps_reading(call->user, error))
        return false;
    json_t *jobs = must(json_array());
    jobs_foreach (job, &service->jobs)
        if (all || job->user == call->user)
            json_array_append_new(jobs, job_json(job));
    call_reply(call, json_pack("{s:o}", "jobs", jobs));
    return true;
}
