#include "daemon/front/waiters.h"

#include "core/alloc.h"
#include "daemon/front/relay.h"
#include "proto/clock.h"

// A crowd hears of progress less often, so that telling it takes a bounded part of the loop's time.
#define CROWD 8
#define CROWD_INTERVAL_S 0.0005 // for each waiter

static void send_progress(const struct job *job, struct call *call) {
    const struct progress *progress = &job->progress;
    if (!call->more || job->options.mode == MODE_LOOKUP || !call_is_drained(call))
        return;
    json_t *json =
        must(json_pack("{s:I, s:s}", "job", (json_int_t)job->id, "phase", progress->phase));
    if (progress->total > 0) {
        json_object_set_new(json, "done", json_integer(progress->done));
        json_object_set_new(json, "total", json_integer(progress->total));
    }
    if (progress->best_us > 0)
        json_object_set_new(json, "best_us", json_real(progress->best_us));
    if (progress->baseline_us > 0)
        json_object_set_new(json, "baseline_us", json_real(progress->baseline_us));
    call_continue(call, json_pack("{s:o}", "progress", json));
}

void waiters_announce(struct job *job) {
    struct call *call;
    job->announced = clock_now();
    TAILQ_FOREACH(call, &job->waiters, entry)
    send_progress(job, call);
}

void waiters_report(struct job *job, const struct progress *progress) {
    job->progress = *progress;
    if (job->waiter_count <= CROWD ||
        clock_now() - job->announced >= CROWD_INTERVAL_S * (double)job->waiter_count)
        waiters_announce(job);
}

static void remove_waiter(struct job *job, struct call *call) {
    TAILQ_REMOVE(&job->waiters, call, entry);
    job->waiter_count--;
    if (job->compiler == call)
        job->compiler = NULL;
}

static void on_abandoned(struct call *call) {
    struct job *job = call->state;
    remove_waiter(job, call);
    call_reply(call, NULL);
    if (!job->waiter_count && !job->options.detach)
        job_cancel(job, "because its client left");
    else
        relay_find_compiler(job);
}

void waiters_add(struct job *job, struct call *call) {
    TAILQ_INSERT_TAIL(&job->waiters, call, entry);
    job->waiter_count++;
    job->options.summary &= call->summary;
    call->state = job;
    call_drop_input(call);
    call_watch(call, on_abandoned);
    if (job->state != JOB_CHECKING)
        send_progress(job, call);
}

struct call *waiters_take(struct job *job) {
    struct call *call = TAILQ_FIRST(&job->waiters);
    if (call)
        remove_waiter(job, call);
    return call;
}

void waiters_move(struct job *from, struct job *to) {
    to->options.detach |= from->options.detach;
    for (struct call *call; (call = waiters_take(from));)
        waiters_add(to, call);
}
