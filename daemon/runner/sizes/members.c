#include "daemon/runner/sizes/members.h"

#include <math.h>
#include <stdlib.h>

#include "core/alloc.h"
#include "daemon/runner/sizes/forecast.h"

#define CLOSE 1.25 // times the best at a searched size
#define MAX_HOPEFULS 96
#define MAX_LOOKED_AT 256
#define MAX_FORESEEN 32
#define WORTH_A_MEMBER 1e-3 // in loss, for each size

static bool give_rule(const struct request *request, struct contender *contender,
                      struct error *error) {
    if (contender->rule.json)
        return true;
    json_t *json = must(request_table_json(request));
    json_array_append_new(
        json_object_get(json, "winners"),
        request_winner_json(request, contender->configuration, contender->carveout));
    bool parsed = size_table_parse(&contender->rule, json, error);
    json_decref(json);
    return parsed;
}

// A block or shared memory that follows the size may not fit, and a cluster has to divide the grid.
static bool may_not_launch(const json_t *step) {
    const json_t *block = json_object_get(step, "block");
    bool follows = json_is_string(json_object_get(step, "shared"));
    for (size_t axis = 0; axis < 3; axis++)
        follows = follows || json_is_string(json_array_get(block, axis));
    return follows || json_object_get(step, "cluster");
}

static bool same_condition(const struct contender *a, const struct contender *b) {
    const struct expr *x = a->rule.winners->when, *y = b->rule.winners->when;
    return x && y ? strcmp(x->text, y->text) == 0 : x == y;
}

static bool allows_less(const struct contender *member, const struct contender *baseline) {
    const json_t *steps =
        json_object_get(json_array_get(json_object_get(member->rule.json, "winners"), 0), "steps");
    for (size_t i = 0; member != baseline && i < json_array_size(steps); i++)
        if (may_not_launch(json_array_get(steps, i)))
            return true;
    return !same_condition(member, baseline);
}

bool members_admit(struct contest *contest, const struct request *request,
                   struct contender *contender, struct error *error) {
    if (!contender || contender->member || contest->member_count == CONTEST_MAX_MEMBERS)
        return true;
    if (!give_rule(request, contender, error))
        return false;
    while (contest->member_count && contender->times[contender->anchor] <= 0)
        contender->anchor++;
    contest->members[contest->member_count++] = contender;
    contender->member = true;
    contender->constrained = allows_less(contender, contest->members[0]);
    return true;
}

bool members_nominate(struct contest *contest, const struct size_grid *grid,
                      const struct request *request, struct error *error) {
    struct size_box box = {grid_corner(grid, 0), contest->sizes[0]};
    bool going = members_admit(contest, request, contest_nominee(contest, &box), error);
    for (size_t i = 0; going && i < contest->size_count; i++) {
        box = (struct size_box){contest->sizes[i], contest->sizes[i]};
        going = members_admit(contest, request, contest_nominee(contest, &box), error);
    }
    for (size_t i = 0; going && i < grid->cell_count; i++) {
        box = grid_cell(grid, i);
        going = members_admit(contest, request, contest_nominee(contest, &box), error);
    }
    return going;
}

// How much less the members would lose with one more of the hopefuls. `theirs` is by spot.
static double saving(const struct forecast *forecast, const float *theirs, size_t hopeful) {
    double saved = 0;
    for (size_t i = 0; i < forecast->spot_count; i++) {
        float own = forecast->spots[i].prospects[hopeful].regret;
        if (isfinite(theirs[i]) && own < theirs[i])
            saved += forecast_loss(theirs[i]) - forecast_loss(own);
    }
    return saved / (double)forecast->spot_count;
}

static struct contender *most_saving(const struct forecast *forecast,
                                     struct contender *const *hopefuls, size_t count) {
    float *theirs = must_calloc(forecast->spot_count + 1, sizeof *theirs);
    for (size_t i = 0; i < forecast->spot_count; i++) {
        theirs[i] = INFINITY;
        for (size_t c = 0; c < count; c++)
            if (hopefuls[c]->member)
                theirs[i] = fminf(theirs[i], forecast->spots[i].prospects[c].regret);
    }
    struct contender *best = NULL;
    double most = WORTH_A_MEMBER;
    for (size_t c = 0; c < count; c++) {
        double saved = saving(forecast, theirs, c);
        best = saved > most ? hopefuls[c] : best;
        most = fmax(most, saved);
    }
    free(theirs);
    return best;
}

static bool is_first_with_its_condition(struct contender *const *list, size_t count,
                                        const struct contender *contender) {
    for (size_t i = 0; i < count; i++)
        if (same_condition(list[i], contender))
            return false;
    return true;
}

// The members, those that came close, and the best under each condition on the size: that may be
// the best where no faster one is allowed. 0 if the request is at fault.
static size_t list_hopefuls(const struct contest *contest, const struct request *request,
                            struct contender **hopefuls, struct error *error) {
    struct nearly *closest = contest_closest(contest);
    size_t count = contest->member_count, most = count + MAX_HOPEFULS;
    memcpy(hopefuls, contest->members, count * sizeof *hopefuls);
    for (size_t i = 0; count && count < most && i < MAX_LOOKED_AT && i < contest->count &&
                       isfinite(closest[i].ratio);
         i++) {
        struct contender *contender = closest[i].contender;
        if (!give_rule(request, contender, error))
            count = 0;
        else if ((closest[i].ratio <= CLOSE && i < MAX_HOPEFULS / 2) ||
                 is_first_with_its_condition(hopefuls, count, contender))
            hopefuls[count++] = contender;
    }
    free(closest);
    return count;
}

bool members_foresee(struct contest *contest, const struct size_grid *grid,
                     const struct request *request, struct error *error) {
    struct contender *hopefuls[CONTEST_MAX_MEMBERS + MAX_HOPEFULS];
    size_t count = list_hopefuls(contest, request, hopefuls, error);
    if (!count)
        return false;
    struct forecast forecast = forecast_make(contest, grid, hopefuls, count);
    bool going = true;
    struct contender *next;
    for (int i = 0; going && i < MAX_FORESEEN && (next = most_saving(&forecast, hopefuls, count));
         i++)
        going = members_admit(contest, request, next, error);
    forecast_clear(&forecast);
    return going;
}
