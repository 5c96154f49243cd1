// The baseline: its output is the reference, so the job stops with an explanation if it cannot
// compile, launch or agree with itself.
#pragma once

#include "daemon/runner/lease.h"

// Creates the baseline's entry, and asks for its binary first of all.
bool baseline_admit(struct job *job);
// Waits for that binary.
bool baseline_await(struct job *job);
// That, and gives the entry its settings if it can launch.
bool baseline_plan(struct job *job);
// Reads the outcome of its two runs, and warns where they prove little.
bool baseline_judge(struct job *job, const struct session_reference *reference);
// Sets the job's error, for a baseline that has this status.
void baseline_explain(struct job *job, enum status status, const char *reason);
// Whether the request supplies every reference itself, so that the baseline may be wrong.
bool baseline_dispensable(const struct request *request);

// The caller frees it.
char *damage_describe(const struct job *job, const struct session_damage *damage);
