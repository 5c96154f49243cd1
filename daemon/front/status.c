#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/alloc.h"
#include "daemon/front/job.h"
#include "daemon/front/methods.h"
#include "daemon/front/service.h"
#include "proto/clock.h"

// A path need not be valid UTF-8.
static json_t *path_json(const char *path) {
    char *valid = must(strdup(path ? path : ""));
    utf8_repair(valid);
    json_t *json = json_string(valid);
    free(valid);
    return json;
}

static json_t *devices_json(const struct inventory *inventory) {
    json_t *devices = must(json_array());
    for (size_t i = 0; i < inventory->count; i++) {
        const struct gpu *gpu = inventory->gpus[i];
        const char *state = gpu->stuck    ? "stuck"
                            : gpu->job    ? "busy"
                            : gpu->opened ? "warm"
                                          : "free";
        json_t *device = device_to_json(&gpu->device);
        json_object_update_new(device, json_pack("{s:I, s:s, s:b, s:s}", "index", (json_int_t)i,
                                                 "uuid", device_label(&gpu->device), "mig",
                                                 gpu->device.slice[0] != '\0', "state", state));
        json_array_append_new(devices, device);
    }
    return devices;
}

static json_t *sandbox_json(const struct call *call) {
    struct sandbox_support support = call->service->sandbox;
    const char *compiler = sandbox_compiler_mechanism(support);
    bool service_compiles = strcmp(compiler, "none") != 0 || call->user->uid == geteuid();
    return json_pack("{s:s, s:s, s:s}", "compiler", compiler, "store",
                     sandbox_store_mechanism(support), "compile",
                     service_compiles ? "service" : "client");
}

static void on_described(void *context, json_t *store, const struct error *error) {
    struct call *call = context;
    const struct service *service = call->service;
    const struct inventory *inventory = &service->inventory;
    struct census census = service_census(service);
    struct error problem;
    bool can_tune = inventory_usable(inventory, NULL, &problem) > 0;
    json_t *status = must(json_pack(
        "{s:s, s:i, s:f, s:b, s:o, s:I, s:b, s:b, s:s*, s:s*}", "version", GPU_TUNED_VERSION, "pid",
        getpid(), "uptime_s", clock_now() - service->started, "private", service->config->private,
        "socket", path_json(service->server.listener.path), "user", (json_int_t)call->user->uid,
        "admin", call->admin, "can_tune", can_tune, "problem", can_tune ? NULL : problem.message,
        "driver", inventory->driver[0] ? inventory->driver : NULL));
    json_object_set_new(status, "devices", devices_json(inventory));
    json_object_set_new(status, "toolkits", inventory_toolkits_json(inventory));
    json_object_set_new(status, "sandbox", sandbox_json(call));
    json_object_set_new(status, "store",
                        store ? json_incref(store)
                              : json_pack("{s:o, s:s}", "path", path_json(service->config->db),
                                          "error", error->message));
    json_object_set_new(status, "jobs",
                        json_pack("{s:I, s:I}", "queued", (json_int_t)census.queued, "running",
                                  (json_int_t)census.running));
    json_object_set_new(status, "connections", json_integer((json_int_t)census.connections));
    json_object_set_new(status, "limits", config_limits(service->config));
    call_reply(call, json_pack("{s:o}", "status", status));
}

void method_status(struct call *call) {
    store_describe(call->service->store, call->user->uid, on_described, call);
}

static const char *phase_of(const struct job *job) {
    switch (job->state) {
    case JOB_CHECKING:
    case JOB_IDENTIFYING:
    case JOB_MATCHING:
        return "identifying";
    case JOB_PREPARING:
        return "compiling";
    case JOB_RUNNING:
        return strcmp(job->progress.phase, "queued") != 0 ? job->progress.phase : "measuring";
    case JOB_STORING:
    case JOB_ANSWERING:
        return "storing";
    default:
        return "queued";
    }
}

static json_t *job_json(const struct job *job) {
    json_t *json = must(json_pack(
        "{s:I, s:I, s:s, s:s, s:s, s:s*, s:I, s:I, s:f, s:I, s:b}", "id", (json_int_t)job->id,
        "user", (json_int_t)job->user->uid, "kernel", job->kernel ? job->kernel : "", "phase",
        phase_of(job), "device", job->device.name, "uuid",
        job->gpu ? device_label(&job->gpu->device) : NULL, "done", (json_int_t)job->progress.done,
        "total", (json_int_t)job->progress.total, "elapsed_s", clock_now() - job->started,
        "clients", (json_int_t)job->waiter_count, "detached", job->options.detach));
    if (job->progress.best_us > 0)
        json_object_set_new(json, "best_us", json_real(job->progress.best_us));
    return json;
}

void method_jobs(struct call *call) {
    bool all = call_flag(call, "all");
    if (all && !call->admin) {
        call_refuse(call, ERROR_DENIED, "only an administrator may see other users' jobs");
        return;
    }
    if (!call_check_output(call))
        return;
    json_t *jobs = must(json_array());
    const struct job *job;
    TAILQ_FOREACH(job, &call->service->jobs, entry)
    if (all || job->user == call->user)
        json_array_append_new(jobs, job_json(job));
    call_reply(call, json_pack("{s:o}", "jobs", jobs));
}
