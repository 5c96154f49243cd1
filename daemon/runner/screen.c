#include "daemon/runner/screen.h"

#include "daemon/runner/ledger.h"
#include "daemon/runner/trials.h"

#define SAMPLE_SPAN_US 120.0
#define SHORT_KERNEL_US 30.0
// A lone sample within this factor of the best may have been unlucky, and gets a second.
#define CLOSE_CALL 1.3
// A checked launch finds the cache full of poison and its own code cold. Beyond this factor over
// the best checked launch, that cannot be the reason, and it is the only sample.
#define CLEAR_LOSS 1.5
#define COLD_START_US 20.0

static void add_sample(struct setting *setting, double time_us, unsigned repeat) {
    // Disturbances only ever add time, so the least of a few samples is the best guess.
    if (setting->screened++ == 0 || time_us < setting->time_us) {
        setting->time_us = time_us;
        setting->slack_us = LAUNCH_COST_US / repeat;
    }
}

static bool run_and_record(struct job *job, struct trials *trials) {
    bool ran = trials_run(job, trials);
    for (size_t i = 0; i < trials->count; i++) {
        const struct trial *trial = &trials->items[i];
        if (trial->time_us > 0)
            add_sample(trial->setting, trial->time_us, trial->repeat);
    }
    trials_clear(trials);
    return ran;
}

static bool measurable(const struct entry *entry) {
    return entry->status == STATUS_OK && entry->setting_count && !entry->resumed;
}

static void add_timing(const struct job *job, struct trials *trials, struct setting *setting,
                       bool precise) {
    double checked_us = setting->entry->checked_us;
    unsigned repeat = precise && checked_us < SHORT_KERNEL_US
                          ? trials_repeat(job, checked_us, SAMPLE_SPAN_US)
                          : 1;
    if (repeat > 1)
        trials_add_warm_up(trials, setting, repeat);
    trials_add(trials, setting, CHECK_NONE, repeat);
}

static bool time_close_calls(struct job *job, struct entry *const *entries, size_t count) {
    struct trials trials = {0};
    double best_us = job->best_us > 0 ? job->best_us : INFINITY;
    for (size_t i = 0; i < count; i++)
        best_us = fmin(best_us, entry_time(entries[i]));
    for (size_t i = 0; i < count; i++)
        for (size_t s = 0; measurable(entries[i]) && s < entries[i]->setting_count; s++) {
            struct setting *setting = &entries[i]->settings[s];
            if (setting->screened == 1 && setting->time_us < CLOSE_CALL * best_us)
                add_timing(job, &trials, setting, true);
        }
    return run_and_record(job, &trials);
}

static bool check_and_time(struct job *job, struct entry *const *entries, size_t count) {
    struct trials trials = {0};
    for (size_t i = 0; i < count; i++)
        if (measurable(entries[i]))
            trials_add(&trials, &entries[i]->settings[0], CHECK_FIRST, 1);
    if (!run_and_record(job, &trials))
        return false;

    for (size_t i = 0; i < count; i++)
        if (measurable(entries[i])) {
            entries[i]->checked_us = entries[i]->settings[0].time_us;
            job->best_checked_us = fmin(job->best_checked_us, entries[i]->checked_us);
        }
    for (size_t i = 0; i < count; i++) {
        struct entry *entry = entries[i];
        if (!measurable(entry))
            continue;
        bool lost = entry->checked_us > CLEAR_LOSS * job->best_checked_us + COLD_START_US;
        for (size_t s = lost; s < entry->setting_count; s++)
            add_timing(job, &trials, &entry->settings[s], !lost);
    }
    return run_and_record(job, &trials) && time_close_calls(job, entries, count);
}

bool screen_entries(struct job *job, struct entry *const *entries, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!entries[i]->setting_count && !ledger_plan(job, entries[i]))
            return false;
    if (!check_and_time(job, entries, count))
        return false;
    for (size_t i = 0; i < count; i++)
        ledger_finish(job, entries[i]);
    return true;
}

bool screen_again(struct job *job, struct entry *const *entries, size_t count) {
    for (size_t i = 0; i < count; i++)
        for (size_t s = 0; measurable(entries[i]) && s < entries[i]->setting_count; s++)
            entries[i]->settings[s].screened = 0;
    return check_and_time(job, entries, count);
}
