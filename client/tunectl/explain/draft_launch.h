// A draft's parameters, constraints, launch and baseline.
#pragma once

#include "client/tunectl/explain/draft.h"

// The request must hold only its problem so far.
void draft_launch(struct draft *draft, const struct kernel_facts *facts);
