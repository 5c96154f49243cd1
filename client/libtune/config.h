// Filling a struct tune_config. On failure each of these leaves it as it was.
#pragma once

#include "client/tune.h"
#include "proto/request/request.h"
#include "proto/result/result.h"

// A baseline that no GPU could launch is an ERROR_INPUT.
bool config_from_baseline(struct tune_config *config, const struct request *request,
                          struct error *error);
bool config_from_result(struct tune_config *config, const struct result *result,
                        enum tune_source source, struct error *error);
// Writes the message: where the config is from, then the cause, unless that is NULL.
void config_explain(struct tune_config *config, const char *cause);
