// The job's entries, from a point to its verdict.
#pragma once

#include "daemon/runner/job.h"

// Adds the entry of a point that has none, with its launch and arguments, and prunes it if no
// kernel could launch so. NULL if the request is at fault.
struct entry *ledger_add(struct job *job, size_t point);
// ledger_add(), and then asks for the binary of an entry that is not pruned.
struct entry *ledger_admit(struct job *job, size_t point);
// For an entry whose binary is no longer building: fails it, finds its twin or gives it settings.
// False only if the job cannot go on.
bool ledger_plan(struct job *job, struct entry *entry);
// The part of that which fails an entry that cannot launch.
bool ledger_vet(struct job *job, struct entry *entry);
void ledger_finish(struct job *job, struct entry *entry);
void ledger_clear(struct ledger *ledger, size_t points);

struct setting *entry_add_setting(struct entry *entry, int carveout);
void entry_fail(struct entry *entry, enum status status, const char *reason);
// The entry whose settings and verdict count for this one.
const struct entry *entry_measured(const struct entry *entry);
// Its fastest time, or infinity.
double entry_time(const struct entry *entry);

bool setting_ok(const struct setting *setting);
// The median of its finals if it has any, and otherwise its screening time.
double setting_time(const struct setting *setting);
// Wrong output or a fault at any carveout shows a race, and so fails the whole entry.
void setting_fail(struct setting *setting, enum status status, const char *reason);

// Takes back that verdict.
void setting_pardon(struct setting *setting);

// The position of a point among the combinations of the parameters that shape a binary, and how
// many of those there are, up to SIZE_MAX.
size_t variant_index(const struct job *job, const bool *shaping, size_t point);
size_t variant_bound(const struct job *job, bool shaping[REQUEST_MAX_PARAMETERS]);
