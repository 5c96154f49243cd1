#include "daemon/runner/quiet.h"

#include <poll.h>

#include "core/alloc.h"
#include "daemon/runner/report.h"
#include "daemon/runner/screen.h"
#include "daemon/runner/trials.h"
#include "proto/clock.h"

#define FIRST_PAUSE_MS 5
#define LONGEST_PAUSE_MS 200
#define QUIET_LOOKS 3 // in a row, before a GPU that was disturbed counts as quiet

static bool wait_for_quiet(struct job *job, bool *quiet) {
    const char *phase = job->front.phase;
    double start = clock_now(), measure_s = job->result.phases.measure_s;
    int streak = 0, pause_ms = FIRST_PAUSE_MS;
    while (streak < QUIET_LOOKS && clock_now() - start < job->order.limits.quiet_wait_s) {
        job_progress(job, "waiting");
        poll(NULL, 0, pause_ms);
        struct session_watch watch;
        if (!trials_watch(job, &watch))
            return false;
        streak = watch.disturbed ? 0 : streak + 1;
        if (watch.disturbed && pause_ms < LONGEST_PAUSE_MS)
            pause_ms *= 2;
    }
    job->result.phases.measure_s = measure_s;
    job->result.phases.queue_s += clock_now() - start;
    job_progress(job, phase);
    *quiet = streak == QUIET_LOOKS;
    return true;
}

bool quiet_look(struct job *job, bool last, bool *spoilt) {
    struct session_watch watch = {0};
    *spoilt = false;
    if ((!job->result.disturbed && !trials_watch(job, &watch)) ||
        (watch.disturbed && !last && !wait_for_quiet(job, spoilt)))
        return false;
    if (watch.disturbed && !*spoilt) {
        job->result.disturbed = true;
        job_warn(job, "the timings are disturbed: %s. Tune again when the GPU is quiet.",
                 watch.cause);
    }
    job->watched = clock_now();
    return true;
}

bool quiet_vouch(struct job *job) {
    struct ledger *ledger = &job->ledger;
    size_t count = ledger->done_count - ledger->vouched;
    if (!count)
        return true;
    struct entry **entries = ledger->done + ledger->vouched;
    bool spoilt = true;
    for (int attempt = 1; spoilt; attempt++)
        if (!quiet_look(job, attempt > QUIET_ATTEMPTS, &spoilt) ||
            (spoilt && !screen_again(job, entries, count)))
            return false;
    ledger->vouched = ledger->done_count;
    if (!job->result.disturbed && !job->order.shard_count)
        report_trials(job, entries, count);
    return true;
}
