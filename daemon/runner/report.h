// What the job has found, for the front and for people.
#pragma once

#include "daemon/runner/job.h"

// The fields that are known before anything is measured.
void report_begin(struct job *job);
// Has the front keep these entries, so that the job can resume.
void report_trials(struct job *job, struct entry *const *entries, size_t count);
// Sends the result. `winner` is NULL when a lookup found no hint.
void report_result(struct job *job, const struct setting *winner);
// Fails the job, with the candidates' reasons in groups.
bool report_no_winner(struct job *job);
// Why this setting won, given the fastest and the share within which times tie. The caller frees
// it.
char *report_why(const struct job *job, const struct setting *winner, const struct setting *fastest,
                 double tie);
