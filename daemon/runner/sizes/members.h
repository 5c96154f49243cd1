// Which contenders become members, and so are checked and timed at every size.
#pragma once

#include "daemon/runner/sizes/contest.h"
#include "daemon/runner/sizes/grid.h"

// These are false only if the request is at fault. `contender` may be NULL.
bool members_admit(struct contest *contest, const struct request *request,
                   struct contender *contender, struct error *error);
// Those that do best at the searched sizes: at all at once, at each alone, and in each cell.
bool members_nominate(struct contest *contest, const struct size_grid *grid,
                      const struct request *request, struct error *error);
// Those that came close there, and should do best in between.
bool members_foresee(struct contest *contest, const struct size_grid *grid,
                     const struct request *request, struct error *error);
