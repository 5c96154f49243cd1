#include "daemon/runner/trials.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/alloc.h"
#include "daemon/runner/baseline.h"
#include "daemon/runner/binaries.h"
#include "daemon/runner/buffers.h"
#include "daemon/runner/ledger.h"

#define DEFAULT_TIMEOUT_MS 10000.0

#define MAX_REPEAT 100
// Workers lost in a row with no trial to blame, after which the job gives up.
#define MAX_LOSSES 4

void trials_add(struct trials *trials, struct setting *setting, enum trial_check check,
                unsigned repeat) {
    trials->items = must_grow(trials->items, trials->count, sizeof *trials->items);
    trials->items[trials->count++] = (struct trial){setting, check, repeat};
}

void trials_add_warm_up(struct trials *trials, struct setting *setting, unsigned repeat) {
    trials_add(trials, setting, CHECK_NONE, repeat);
    trials->items[trials->count - 1].warm_up = true;
}

void trials_clear(struct trials *trials) {
    free(trials->items);
    *trials = (struct trials){0};
}

unsigned trials_repeat(const struct job *job, double time_us, double span_us) {
    if (!buffers_repeatable(job->request))
        return 1;
    return (unsigned)fmax(1, fmin(MAX_REPEAT, span_us / fmax(time_us, 1)));
}

// Without a limit of the request's, a candidate that is far slower than the baseline is cut short.
static double timeout_ms(const struct job *job) {
    double most = job->order.limits.launch_timeout_ms, limit = (double)job->request->timeout_ms;
    if (limit == 0)
        limit =
            job->baseline_us > 0 ? fmax(2000, 100 * job->baseline_us / 1e3) : DEFAULT_TIMEOUT_MS;
    return most > 0 ? fmin(limit, most) : limit;
}

// Whether to try again after this answer. If not, and it is not ANSWER_DONE, job->error is set.
static bool again(struct job *job, enum answer answer, const struct call *call, int *losses) {
    if (answer != ANSWER_LOST)
        return false;
    return ++*losses < MAX_LOSSES ||
           failure(&job->error, ERROR_FAILED,
                   "the GPU was lost %d times in a row, and no candidate is to blame: %s", *losses,
                   call->loss.outcome.reason);
}

static bool list_names(struct job *job, const struct loadable *loadable, struct buffer *names) {
    buffer_append(names, loadable->kernel.name, strlen(loadable->kernel.name) + 1);
    for (size_t i = 0; i < job->request->buffer_count; i++) {
        char *symbol = NULL;
        size_t size;
        if (!job->request->buffers[i].symbol)
            continue;
        if (!loadable_variable(loadable, job->request->buffers[i].name, &symbol, &size,
                               &job->error))
            return false;
        buffer_append(names, symbol, strlen(symbol) + 1);
        free(symbol);
    }
    return true;
}

// The buffers must be prepared. A binary that does not load is failed, and the answer is still
// done.
static enum answer load(struct job *job, struct call *call, struct binary *binary) {
    if (binary->state != BINARY_READY || binary->loaded_in == job->lease.turn)
        return ANSWER_DONE;
    struct buffer tail = {0};
    enum answer answer = ANSWER_FAILED;
    if (loadable_check_driver(&binary->loadable, job->lease.cuda_version, &job->error) &&
        list_names(job, &binary->loadable, &tail)) {
        struct session_module module = {(uint32_t)binary->id, (uint32_t)tail.size};
        buffer_append(&tail, binary->loadable.image.data, binary->loadable.image.size);
        struct call loading = {{SESSION_LOAD, &module, must(tail.data), sizeof module, tail.size},
                               .phase_s = &job->result.phases.load_s};
        answer = lease_call(job, &loading);
        call->loss = loading.loss;
        if (answer == ANSWER_DONE) {
            const struct kernel_facts *facts = loading.reply.head;
            if (!binary->facts_known) {
                binary->facts.registers = facts->registers;
                binary->facts.static_shared = facts->static_shared;
                binary->facts.local_bytes = facts->local_bytes;
            }
            binary->facts_known = true;
            binary->loaded_in = job->lease.turn;
        }
    }
    buffer_clear(&tail);
    if (answer == ANSWER_FAILED)
        binary_fail(binary, STATUS_UNLAUNCHABLE, must(strdup(job->error.message)));
    return answer == ANSWER_LOST ? ANSWER_LOST : ANSWER_DONE;
}

bool trials_load(struct job *job, struct binary *binary) {
    struct call call = {0};
    enum answer answer;
    int losses = 0;
    do {
        answer = buffers_prepare(job, &call);
        if (answer == ANSWER_DONE)
            answer = load(job, &call, binary);
    } while (again(job, answer, &call, &losses));
    return answer == ANSWER_DONE;
}

static void add_to_batch(const struct job *job, struct session_batch *batch,
                         struct buffer *arguments, const struct trial *trial) {
    const struct entry *entry = trial->setting->entry;
    struct session_trial *out = &batch->trials[batch->count++];
    *out = (struct session_trial){.module = (uint32_t)entry->binary->original->id,
                                  .shared = (uint32_t)entry->launch.shared,
                                  .carveout = trial->setting->carveout,
                                  .repeat = trial->repeat,
                                  .check = trial->check};
    for (int axis = 0; axis < 3; axis++) {
        out->block[axis] = (uint32_t)entry->launch.block[axis];
        out->grid[axis] = (uint32_t)entry->launch.grid[axis];
    }
    buffer_append(arguments, entry->arguments, job->request->argument_bytes);
}

static enum answer send_batch(struct job *job, struct call *call, enum session_type type,
                              struct trial *const *chosen, size_t count) {
    struct session_batch batch = {.timeout_ms = timeout_ms(job)};
    struct buffer arguments = {0};
    for (size_t i = 0; i < count; i++)
        add_to_batch(job, &batch, &arguments, chosen[i]);
    struct phases *phases = &job->result.phases;
    struct call running = {{type, &batch, must(arguments.data), sizeof batch, arguments.size},
                           .phase_s = chosen[0]->check == CHECK_NONE ? &phases->measure_s
                                                                     : &phases->check_s};
    enum answer answer = lease_call(job, &running);
    call->reply = running.reply;
    call->loss = running.loss;
    buffer_clear(&arguments);
    return answer;
}

static enum answer make_ready(struct job *job, struct call *call) {
    struct binary *binary = job->baseline->binary->original;
    enum answer answer = buffers_prepare(job, call);
    if (answer != ANSWER_DONE || job->lease.referenced ||
        (answer = load(job, call, binary)) != ANSWER_DONE)
        return answer;
    if (binary->state == BINARY_FAILED) {
        baseline_explain(job, binary->status, binary->reason);
        return ANSWER_FAILED;
    }
    struct trial trial = {&job->baseline->settings[0], CHECK_RECORD, 1};
    answer = send_batch(job, call, SESSION_REFERENCE, (struct trial *[]){&trial}, 1);
    if (answer == ANSWER_LOST && call->loss.trial == 0) {
        baseline_explain(job, call->loss.outcome.status, call->loss.outcome.reason);
        return ANSWER_FAILED;
    }
    if (answer != ANSWER_DONE)
        return answer;
    job->lease.referenced = baseline_judge(job, call->reply.head);
    return job->lease.referenced ? ANSWER_DONE : ANSWER_FAILED;
}

bool trials_ready(struct job *job) {
    struct call call = {0};
    enum answer answer;
    int losses = 0;
    while (again(job, answer = make_ready(job, &call), &call, &losses))
        continue;
    return answer == ANSWER_DONE;
}

bool trials_watch(struct job *job, struct session_watch *watch) {
    struct call call = {0};
    enum answer answer;
    int losses = 0;
    do {
        answer = lease_acquire(job, &call);
        call.request = (struct session_message){.type = SESSION_WATCH};
        call.phase_s = &job->result.phases.measure_s;
        if (answer == ANSWER_DONE)
            answer = lease_call(job, &call);
    } while (again(job, answer, &call, &losses));
    if (answer == ANSWER_DONE)
        *watch = *(const struct session_watch *)call.reply.head;
    return answer == ANSWER_DONE;
}

// One run of trials_run(): the trials of the next batch, and how many it may hold.
struct run {
    struct trials *trials;
    struct trial *chosen[SESSION_MAX_TRIALS];
    size_t count, width;
    size_t first; // every trial before it is done
    int losses;
};

static enum answer choose(struct job *job, struct call *call, struct run *run) {
    run->count = 0;
    double planned_us = 0;
    // A batch stays short, so that the front hears from the job also while kernels are slow.
    for (size_t i = run->first;
         i < run->trials->count && run->count < run->width && planned_us < 1e6; i++) {
        struct trial *trial = &run->trials->items[i];
        struct binary *binary = trial->setting->entry->binary->original;
        if (!trial->done && setting_ok(trial->setting)) {
            if (load(job, call, binary) == ANSWER_LOST)
                return ANSWER_LOST;
            if (binary->state == BINARY_FAILED)
                entry_fail(trial->setting->entry, binary->status, binary->reason);
        }
        trial->done = trial->done || !setting_ok(trial->setting);
        if (trial->done && !run->count)
            run->first = i + 1;
        if (!trial->done) {
            run->chosen[run->count++] = trial;
            planned_us += fmax(trial->setting->time_us, job->baseline_us) * trial->repeat;
        }
    }
    return ANSWER_DONE;
}

// What faulted or stalled after a trial that damages the inputs may only have been its victim.
static void pardon(struct run *run) {
    for (size_t i = 0; i < run->trials->count; i++) {
        struct trial *trial = &run->trials->items[i];
        if (trial->blamed) {
            setting_pardon(trial->setting);
            trial->blamed = trial->done = false;
            run->first = i < run->first ? i : run->first;
        }
    }
}

static void take_report(struct job *job, struct run *run, const struct session_report *report) {
    job->result.phases.gpu_busy_s += report->busy_s;
    if (report->damage.happened) {
        job->lease.prepared = false;
        if (run->count > 1) {
            run->width = run->count / 2;
            return;
        }
        char *reason = damage_describe(job, &report->damage);
        setting_fail(run->chosen[0]->setting, STATUS_OUT_OF_BOUNDS, reason);
        free(reason);
        pardon(run);
        return;
    }
    for (size_t i = 0; i < run->count; i++) {
        const struct session_outcome *outcome = &report->outcomes[i];
        struct trial *trial = run->chosen[i];
        trial->done = true;
        if (outcome->status == STATUS_OK)
            trial->time_us = trial->warm_up ? 0 : fmax(outcome->time_us, 1e-3);
        else
            setting_fail(trial->setting, outcome->status, outcome->reason);
    }
}

// True if a trial was to blame.
static bool take_loss(struct run *run, const struct session_loss *loss) {
    // A worker that dies without a word may have been killed. A trial is blamed for that only when
    // it ran alone, and it has happened before.
    bool named = loss->trial >= 0 && (size_t)loss->trial < run->count;
    if (!named && !(run->count == 1 && run->losses >= 2)) {
        run->width = run->losses ? 1 : run->width;
        return false;
    }
    struct trial *trial = run->chosen[named ? loss->trial : 0];
    setting_fail(trial->setting, loss->outcome.status, loss->outcome.reason);
    trial->blamed = loss->trial > 0 && trial->setting->entry->settings[0].time_us == 0;
    return true;
}

// Each fault or stall costs seconds, so a batch of them must not outlast the job's time.
static void skip_unstarted(struct job *job, struct run *run) {
    for (size_t i = run->first; i < run->trials->count; i++) {
        struct trial *trial = &run->trials->items[i];
        struct entry *entry = trial->setting->entry;
        if (!trial->done && entry->status == STATUS_OK && entry->settings[0].time_us == 0 &&
            entry != job->baseline) {
            entry_fail(entry, STATUS_SKIPPED, "the time ran out before it was checked");
            job->cut_short = true;
        }
    }
}

bool trials_run(struct job *job, struct trials *trials) {
    struct run run = {.trials = trials, .width = SESSION_MAX_TRIALS};
    while (run.first < trials->count) {
        struct call call = {0};
        enum answer answer = make_ready(job, &call);
        if (answer == ANSWER_DONE)
            answer = choose(job, &call, &run);
        if (answer == ANSWER_DONE && run.count) {
            answer = send_batch(job, &call, SESSION_RUN, run.chosen, run.count);
            if (answer == ANSWER_DONE)
                take_report(job, &run, call.reply.head);
            else if (answer == ANSWER_LOST && take_loss(&run, &call.loss))
                answer = ANSWER_DONE;
        }
        if (job_time_left(job) < 0 && job->lease.session < 0)
            skip_unstarted(job, &run);
        if (answer == ANSWER_DONE)
            run.losses = 0;
        else if (!again(job, answer, &call, &run.losses))
            return false;
        job_progress(job, job->front.phase);
    }
    return true;
}
