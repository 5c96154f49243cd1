// Launches on the GPU, whatever they do to it. A trial that faults, stalls or damages the shared
// buffers gets its verdict; the others run again, on a new worker if need be.
#pragma once

#include "daemon/runner/lease.h"

struct trial {
    struct setting *setting;
    enum trial_check check;
    unsigned repeat; // launches in one sample
    double time_us;  // of one launch; stays 0 if the setting has failed
    bool warm_up;    // its time stays 0 too
    bool blamed;     // for losing the worker, with other trials before it in its batch
    bool done;
};

// A zeroed struct is empty.
struct trials {
    struct trial *items;
    size_t count;
};

void trials_add(struct trials *trials, struct setting *setting, enum trial_check check,
                unsigned repeat);
void trials_add_warm_up(struct trials *trials, struct setting *setting, unsigned repeat);
// Each of these is false only if the job cannot go on.
bool trials_run(struct job *job, struct trials *trials);
// Loads a binary, to learn its facts. One that does not load becomes failed.
bool trials_load(struct job *job, struct binary *binary);
// Has the baseline's output in place as the reference.
bool trials_ready(struct job *job);
bool trials_watch(struct job *job, struct session_watch *watch);
void trials_clear(struct trials *trials);

// What launching and the two events add to a sample, at most.
#define LAUNCH_COST_US 5.0
// How many launches of this length to put in one sample of about `span_us`; 1 where each needs its
// buffers restored.
unsigned trials_repeat(const struct job *job, double time_us, double span_us);
