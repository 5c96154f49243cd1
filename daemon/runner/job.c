#include "daemon/runner/job.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/alloc.h"
#include "proto/clock.h"

void job_warn(struct job *job, const char *format, ...) {
    struct result *result = &job->result;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    utf8_repair(text);
    for (size_t i = 0; i < result->warning_count; i++)
        if (strcmp(result->warnings[i], text) == 0)
            return;
    result->warnings = must_grow(result->warnings, result->warning_count, sizeof *result->warnings);
    result->warnings[result->warning_count++] = must(strdup(text));
}

void job_progress(struct job *job, const char *phase) {
    const struct entry *baseline = job->baseline;
    size_t budget = job->order.budget, total = job->space.count;
    bool limited = budget && budget < total;
    front_progress(
        &job->front,
        (struct progress){
            .phase = phase,
            .done = limited ? job->ledger.tried : job->ledger.done_count,
            .total = limited ? budget : total,
            .best_us = job->best_us,
            .baseline_us = baseline && baseline->setting_count ? baseline->settings[0].time_us : 0,
        });
}

double job_elapsed(const struct job *job) {
    return clock_now() - job->started - job->result.phases.queue_s;
}

double job_time_left(const struct job *job) {
    double own = job->order.time_s, service = job->order.limits.job_s;
    return fmin(own > 0 ? own : INFINITY, service > 0 ? service : INFINITY) - job_elapsed(job);
}

char *job_describe(const struct job *job, size_t point) {
    int64_t configuration[REQUEST_MAX_PARAMETERS];
    struct buffer text = {0};
    space_configuration(&job->space, point, configuration);
    configuration_format(job->request, configuration, &text);
    buffer_reserve(&text, 0);
    return must(text.data);
}
