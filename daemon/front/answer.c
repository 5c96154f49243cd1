#include "daemon/front/answer.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/alloc.h"
#include "daemon/front/service.h"
#include "daemon/front/waiters.h"
#include "proto/clock.h"

struct answer {
    struct job *job;
    enum outcome outcome;
    struct buffer details;
    struct text *summary, *candidates;
    int missing; // texts
};

// The summary is an object with at least one field, so more can be put before its last brace.
static void reply(struct call *call, const struct answer *answer) {
    struct text *candidates = call->summary ? NULL : answer->candidates;
    struct buffer text = {0};
    buffer_printf(&text, "{\"result\":");
    buffer_append(&text, answer->summary->data, answer->summary->size - 1);
    buffer_printf(&text, ",\"elapsed_s\":%.6f%s", clock_now() - call->started,
                  candidates ? ",\"candidates\":" : "");
    call_reply_text(call, &(struct reply){must(text.failed ? NULL : text.data), text.size,
                                          .shared = candidates, .after = "}}"});
    buffer_clear(&text);
}

static void send_when_complete(struct answer *answer) {
    if (--answer->missing)
        return;
    struct job *job = answer->job;
    buffer_printf(&answer->details, "clients=%zu", job->waiter_count);
    for (struct call *call; (call = waiters_take(job));)
        reply(call, answer);
    job_end(job, answer->outcome, buffer_text(&answer->details));
    buffer_clear(&answer->details);
    text_release(answer->summary);
    text_release(answer->candidates);
    free(answer);
}

static void on_summary(void *context, struct text *text) {
    struct answer *answer = context;
    answer->summary = text;
    send_when_complete(answer);
}

static void on_candidates(void *context, struct text *text) {
    struct answer *answer = context;
    answer->candidates = text;
    send_when_complete(answer);
}

static void describe(struct buffer *details, const json_t *result) {
    const char *id = json_string_value(json_object_get(result, "id"));
    if (id)
        buffer_printf(details, "id=%.64s ", id);
    buffer_printf(details, "best_us=%.4g speedup=%.2f %s",
                  json_number_value(json_object_get(json_object_get(result, "best"), "time_us")),
                  json_number_value(json_object_get(result, "speedup")),
                  json_is_true(json_object_get(result, "disturbed")) ? "disturbed=true " : "");
}

void answer_result(struct job *job, json_t *result, enum outcome outcome) {
    uv_loop_t *loop = job->service->loop;
    json_t *candidates = job->options.summary ? NULL : json_object_get(result, "candidates");
    json_t *summary = must(json_copy(result));
    json_object_del(summary, "candidates");
    json_object_del(summary, "elapsed_s");
    json_object_set_new(summary, "cached", json_boolean(outcome == OUTCOME_CACHED));
    job_let_go(job, false);
    job_enter(job, JOB_ANSWERING);
    struct answer *answer = must_calloc(1, sizeof *answer);
    *answer = (struct answer){.job = job, .outcome = outcome, .missing = candidates ? 2 : 1};
    describe(&answer->details, result);
    if (candidates)
        bulk_dump(loop, json_incref(candidates), on_candidates, answer);
    bulk_dump(loop, summary, on_summary, answer);
}

void answer_nothing(struct job *job) {
    for (struct call *call; (call = waiters_take(job));)
        call_reply(call, NULL);
    job_end(job, OUTCOME_MISSED, "");
}

// Such a job is never shared.
void answer_outputs(struct job *job, json_t *outputs, int buffers) {
    struct call *call = waiters_take(job);
    if (call)
        call_reply_with_fd(
            call, json_pack("{s:O, s:b}", "outputs", outputs, "payload", buffers >= 0), buffers);
    else if (buffers >= 0)
        close(buffers);
    job_end(job, OUTCOME_MEASURED, "");
}
