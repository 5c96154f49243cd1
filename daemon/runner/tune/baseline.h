// The baseline: its output is the reference, so the job stops with an explanation if it cannot
// compile, launch or agree with itself.
#pragma once

#include "daemon/runner/tune/tuner.h"

// Enters it in the ledger, and asks for its binaries first of all.
bool baseline_admit(struct tuner *tuner, const int64_t *configuration);
// Waits for those binaries.
bool baseline_await(struct tuner *tuner);
// Reads the tuner's reference, and warns where it proves little.
bool baseline_judge(struct tuner *tuner);
// Whether the verdict is ok. If not, it is explained as the baseline's.
bool baseline_passes(struct tuner *tuner, const struct verdict *verdict);
// The same after screening. It may be wrong if the request supplies every reference itself.
bool baseline_still_passes(struct tuner *tuner);
