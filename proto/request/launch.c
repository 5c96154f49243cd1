// A launch from its expressions, and the limits on it that all GPUs share.
#include <inttypes.h>
#include <stdio.h>

#include "proto/request/rules.h"

static const struct expr *evaluate_all(struct expr *const *exprs, size_t count,
                                       const int64_t *values, int64_t *results,
                                       struct error *error) {
    for (size_t i = 0; i < count; i++) {
        union expr_value value = {.integer = results[i]};
        if (exprs[i] && !expr_evaluate(exprs[i], values, &value, error))
            return exprs[i];
        results[i] = value.integer;
    }
    return NULL;
}

const struct expr *launch_rule_evaluate(const struct launch_rule *rule, const int64_t *values,
                                        struct launch *launch, struct error *error) {
    int64_t one = rule->cluster[0] != NULL;
    *launch = (struct launch){{1, 1, 1}, {1, 1, 1}, 0, {one, one, one}, 1};
    const struct expr *failed = evaluate_all(rule->block, 3, values, launch->block, error);
    failed = failed ? failed : evaluate_all(rule->grid, 3, values, launch->grid, error);
    failed = failed ? failed : evaluate_all(rule->cluster, 3, values, launch->cluster, error);
    failed = failed ? failed : evaluate_all(&rule->shared, 1, values, &launch->shared, error);
    return failed ? failed : evaluate_all(&rule->repeat, 1, values, &launch->repeat, error);
}

int64_t launch_blocks(const struct launch *launch) {
    return launch->grid[0] * launch->grid[1] * launch->grid[2];
}

int64_t launch_threads(const struct launch *launch) {
    return launch->block[0] * launch->block[1] * launch->block[2];
}

struct block_name launch_block_name(const struct launch *launch) {
    struct block_name name;
    const int64_t *block = launch->block;
    if (block[1] == 1 && block[2] == 1)
        snprintf(name.text, sizeof name.text, "%" PRId64, block[0]);
    else
        snprintf(name.text, sizeof name.text,
                 "%" PRId64 "x%" PRId64 "x%" PRId64 " (%" PRId64 " threads)", block[0], block[1],
                 block[2], launch_threads(launch));
    return name;
}

static bool check_dimension(const char *what, int axis, int64_t value, int64_t limit,
                            const char *expression, struct error *error) {
    if (value >= 1 && value <= limit)
        return true;
    char source[240] = "";
    if (expression)
        snprintf(source, sizeof source, " (\"%.200s\")", expression);
    const char *advice = value == 0 && *what == 'g' ? " Round up with ceil_div()."
                         : value > limit && axis    ? " Move the excess into x."
                                                    : "";
    return failure(error, ERROR_INPUT,
                   "%s %c%s is %" PRId64 ", and must be from 1 to %" PRId64 ".%s", what,
                   "xyz"[axis], source, value, limit, advice);
}

bool launch_check_cluster(const int64_t cluster[3], const int64_t grid[3], struct error *error) {
    for (int axis = 0; axis < 3; axis++) {
        if (!check_dimension("cluster", axis, cluster[axis], LAUNCH_MAX_CLUSTER, NULL, error))
            return false;
        if (grid[axis] % cluster[axis])
            return failure(error, ERROR_INPUT,
                           "grid %c is %" PRId64
                           ", and must be a multiple of the cluster's %" PRId64
                           " blocks. Round the grid up, if the kernel checks its bounds.",
                           "xyz"[axis], grid[axis], cluster[axis]);
    }
    return true;
}

bool launch_check_shape(const struct request *request, size_t step, const struct launch *launch,
                        struct error *error) {
    static const int64_t block_limits[] = {REQUEST_BLOCK_LIMIT, REQUEST_BLOCK_LIMIT, 64};
    static const int64_t grid_limits[] = {INT32_MAX, LAUNCH_MAX_GRID_YZ, LAUNCH_MAX_GRID_YZ};
    for (int axis = 0; axis < 3; axis++)
        if (!check_dimension("block", axis, launch->block[axis], block_limits[axis],
                             request ? request_block_text(request, step, axis) : NULL, error))
            return false;
    if (launch_threads(launch) > REQUEST_BLOCK_LIMIT)
        return failure(error, ERROR_INPUT,
                       "block %s cannot launch: a block holds at most %d threads.",
                       launch_block_name(launch).text, REQUEST_BLOCK_LIMIT);
    for (int axis = 0; axis < 3; axis++)
        if (!check_dimension("grid", axis, launch->grid[axis], grid_limits[axis],
                             request ? request_grid_text(request, step, axis) : NULL, error))
            return false;
    if (launch->repeat < 0 || launch->repeat > REQUEST_MAX_REPEAT)
        return failure(error, ERROR_INPUT, "repeat is %" PRId64 ", and must be from 0 to %d.",
                       launch->repeat, REQUEST_MAX_REPEAT);
    return !(launch->cluster[0] || launch->cluster[1] || launch->cluster[2]) ||
           launch_check_cluster(launch->cluster, launch->grid, error);
}

bool launch_is_possible(const struct launch *launch, struct error *error) {
    const int64_t *cluster = launch->cluster;
    return launch_check_shape(NULL, 0, launch, error) &&
           (cluster[0] * cluster[1] * cluster[2] <= LAUNCH_MAX_CLUSTER ||
            failure(error, ERROR_INPUT, "a cluster holds at most %d blocks", LAUNCH_MAX_CLUSTER)) &&
           ((launch->shared >= 0 && launch->shared <= INT32_MAX) ||
            failure(error, ERROR_INPUT, "dynamic shared memory is %" PRId64 " bytes",
                    launch->shared));
}
