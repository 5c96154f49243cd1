// Other tuners' measurements, by kernel name. They guide a search and never answer a request.
// A hint is {kernel, candidates} and, for the record, device, problem_size and source.
#pragma once

#include "daemon/store/database.h"

// `changed` is false if the user had this very hint already.
bool hints_put(struct database *db, int64_t user, json_t *hint, bool publish, bool *changed,
               struct error *error);
// That each element is a candidate.
bool candidates_check(const json_t *candidates, struct error *error);
