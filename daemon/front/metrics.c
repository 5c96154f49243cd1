#include "daemon/front/metrics.h"

#include <inttypes.h>

#include "daemon/front/job.h"
#include "daemon/front/methods.h"
#include "daemon/front/service.h"
#include "proto/clock.h"

static const double bucket_limits_s[METRICS_BUCKETS] = {0.1, 0.3, 1, 3, 10, 60, 600};

const char *outcome_name(enum outcome outcome) {
    static const char *const names[OUTCOME_COUNT] = {"tuned",  "cached", "joined", "measured",
                                                     "hinted", "missed", "failed", "cancelled"};
    return names[outcome];
}

void metrics_count_job(struct metrics *metrics, enum outcome outcome, double elapsed_s,
                       double queue_s) {
    metrics->jobs[outcome]++;
    metrics->queue_s += queue_s;
    if (outcome != OUTCOME_TUNED)
        return;
    metrics->tuned_s += elapsed_s;
    for (size_t i = 0; i < METRICS_BUCKETS; i++)
        metrics->buckets[i] += elapsed_s <= bucket_limits_s[i];
}

static void family(struct buffer *text, const char *name, const char *type, const char *help) {
    buffer_printf(text, "# HELP gpu_tuned_%s %s\n# TYPE gpu_tuned_%s %s\n", name, help, name, type);
}

static void sample(struct buffer *text, const char *name, const char *label, const char *value,
                   double number) {
    if (label)
        buffer_printf(text, "gpu_tuned_%s{%s=\"%s\"} %.15g\n", name, label, value, number);
    else
        buffer_printf(text, "gpu_tuned_%s %.15g\n", name, number);
}

static void single(struct buffer *text, const char *name, const char *type, const char *help,
                   double number) {
    family(text, name, type, help);
    sample(text, name, NULL, NULL, number);
}

static void write_counters(struct buffer *text, const struct metrics *metrics) {
    single(text, "calls_total", "counter", "Varlink calls.", (double)metrics->calls);
    single(text, "refusals_total", "counter", "Calls and connections refused at a limit.",
           (double)metrics->refusals);
    family(text, "lookups_total", "counter", "Lookups by digest.");
    sample(text, "lookups_total", "outcome", "hit", (double)metrics->hits);
    sample(text, "lookups_total", "outcome", "miss", (double)metrics->misses);
    single(text, "runners_started_total", "counter", "Runner processes started.",
           (double)metrics->runners);
    single(text, "workers_started_total", "counter", "Worker processes started.",
           (double)metrics->workers);
    single(text, "runner_restarts_total", "counter", "Runners replaced after a crash or a hang.",
           (double)metrics->restarts);
}

static void write_jobs(struct buffer *text, const struct service *service) {
    const struct metrics *metrics = &service->metrics;
    struct census census = service_census(service);
    single(text, "connections", "gauge", "Open connections.", (double)census.connections);
    family(text, "jobs", "gauge", "Jobs that have a GPU, and all the others.");
    sample(text, "jobs", "state", "running", (double)census.running);
    sample(text, "jobs", "state", "queued", (double)census.queued);
    family(text, "jobs_total", "counter", "Jobs that have ended.");
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        sample(text, "jobs_total", "outcome", outcome_name(outcome),
               (double)metrics->jobs[outcome]);
    single(text, "queue_seconds_total", "counter", "Time that jobs waited for a runner or a GPU.",
           metrics->queue_s);
    family(text, "job_seconds", "histogram", "From call to answer, for jobs that tuned.");
    for (size_t i = 0; i < METRICS_BUCKETS; i++)
        buffer_printf(text, "gpu_tuned_job_seconds_bucket{le=\"%g\"} %" PRIu64 "\n",
                      bucket_limits_s[i], metrics->buckets[i]);
    sample(text, "job_seconds_bucket", "le", "+Inf", (double)metrics->jobs[OUTCOME_TUNED]);
    sample(text, "job_seconds_sum", NULL, NULL, metrics->tuned_s);
    sample(text, "job_seconds_count", NULL, NULL, (double)metrics->jobs[OUTCOME_TUNED]);
}

static void write_gpus(struct buffer *text, const struct inventory *inventory) {
    struct error ignored;
    single(text, "gpus", "gauge", "GPUs that can be tuned on.",
           (double)inventory_usable(inventory, NULL, &ignored));
    family(text, "gpu_held_seconds_total", "counter", "Time that jobs held the GPU.");
    for (size_t i = 0; i < inventory->count; i++) {
        const struct gpu *gpu = inventory->gpus[i];
        sample(text, "gpu_held_seconds_total", "uuid", device_label(&gpu->device),
               gpu->busy_s + (gpu->job ? clock_now() - gpu->assigned : 0));
    }
}

static void write_store(struct buffer *text, const json_t *store) {
    static const char *const fields[][3] = {
        {"results", "store_results", "Stored results."},
        {"hints", "store_hints", "Imported hints."},
        {"file_bytes", "store_bytes", "The size of the store."},
        {"free_bytes", "store_free_bytes", "Room left for the store."},
    };
    single(text, "store_up", "gauge", "Whether the store could be read.", store != NULL);
    for (size_t i = 0; store && i < sizeof fields / sizeof fields[0]; i++)
        single(text, fields[i][1], "gauge", fields[i][2],
               json_number_value(json_object_get(store, fields[i][0])));
}

static void on_described(void *context, json_t *store, const struct error *error) {
    (void)error;
    struct call *call = context;
    const struct service *service = call->service;
    struct buffer text = {0};
    family(&text, "build_info", "gauge", "The service's version.");
    sample(&text, "build_info", "version", GPU_TUNED_VERSION, 1);
    single(&text, "uptime_seconds", "gauge", "Time since the start.",
           clock_now() - service->started);
    write_counters(&text, &service->metrics);
    write_jobs(&text, service);
    write_gpus(&text, &service->inventory);
    write_store(&text, store);
    call_reply(call, json_pack("{s:s}", "text", buffer_text(&text)));
    buffer_clear(&text);
}

void method_metrics(struct call *call) {
    store_describe(call->service->store, call->user->uid, on_described, call);
}
