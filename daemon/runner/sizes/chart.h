// A finished contest as a size table.
#pragma once

#include "daemon/runner/sizes/contest.h"
#include "daemon/runner/sizes/grid.h"
#include "daemon/runner/tune/tuner.h"
#include "daemon/runner/winners/shipment.h"

// Warns of members that went wrong after they had done well.
void chart_warn(const struct contest *contest, struct tuner *tuner);
// Gives the result's candidates the verdicts that they got at other sizes.
void chart_disqualify(const struct contest *contest, const struct request *request,
                      struct result *result);
// The table's JSON. The winner at the largest size is its first, and so the shipment's.
json_t *chart_describe(const struct contest *contest, const struct size_grid *grid,
                       struct plan *plan, struct shipment *shipment, bool with_images);
