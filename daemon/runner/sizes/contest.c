#include "daemon/runner/sizes/contest.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/alloc.h"

void contest_clear(struct contest *contest) {
    index_clear(&contest->by_candidate);
    for (size_t i = 0; i < contest->count; i++) {
        verdict_clear(&contest->contenders[i]->wrong);
        size_table_clear(&contest->contenders[i]->rule);
        free(contest->contenders[i]);
    }
    free(contest->contenders);
}

size_t contest_find_size(const struct contest *contest, const struct size *size) {
    size_t at = 0;
    while (at < contest->size_count && memcmp(&contest->sizes[at], size, sizeof *size) != 0)
        at++;
    return at;
}

static struct hash key_of(const struct contest *contest, const int64_t *configuration,
                          int carveout) {
    struct hasher hasher;
    hasher_start(&hasher, "contender");
    hasher_add(&hasher, configuration, contest->parameter_count * sizeof *configuration);
    hasher_add_integer(&hasher, carveout);
    return hasher_finish(&hasher);
}

struct contender *contest_find(const struct contest *contest, const int64_t *configuration,
                               int carveout) {
    return index_find(&contest->by_candidate, key_of(contest, configuration, carveout));
}

struct contender *contest_enter(struct contest *contest, const int64_t *configuration,
                                int carveout) {
    struct contender *contender = contest_find(contest, configuration, carveout);
    if (contender)
        return contender;
    contender = must_calloc(1, sizeof *contender);
    memcpy(contender->configuration, configuration,
           contest->parameter_count * sizeof *configuration);
    contender->carveout = carveout;
    contest->contenders =
        must_grow(contest->contenders, contest->count, sizeof *contest->contenders);
    contest->contenders[contest->count++] = contender;
    return index_add(&contest->by_candidate, key_of(contest, configuration, carveout), contender);
}

bool contender_runs_at(const struct contender *contender, size_t size) {
    return contender->wrong.status == STATUS_OK && contender->times[size] > 0;
}

// Some of the sizes, each with the best time there.
struct yardstick {
    size_t sizes[CONTEST_MAX_SIZES], count;
    double best[CONTEST_MAX_SIZES];
};

static void add_size(struct yardstick *yardstick, size_t size, struct contender *const *among,
                     size_t count) {
    double best = INFINITY;
    for (size_t i = 0; i < count; i++)
        if (contender_runs_at(among[i], size))
            best = fmin(best, among[i]->times[size]);
    yardstick->best[yardstick->count] = best;
    yardstick->sizes[yardstick->count] = size;
    yardstick->count += isfinite(best);
}

// Infinity unless it runs at all of them.
static double worst_regret(const struct contender *contender, const struct yardstick *yardstick,
                           size_t *worst_size) {
    double worst = 0;
    for (size_t i = 0; i < yardstick->count; i++) {
        size_t size = yardstick->sizes[i];
        double regret = contender_runs_at(contender, size)
                            ? contender->times[size] / yardstick->best[i]
                            : INFINITY;
        *worst_size = regret > worst ? size : *worst_size;
        worst = fmax(worst, regret);
    }
    return yardstick->count ? worst : INFINITY;
}

static struct contender *least_regret(struct contender *const *among, size_t count,
                                      const struct yardstick *yardstick, double *least) {
    struct contender *best = NULL;
    size_t size = 0;
    *least = INFINITY;
    for (size_t i = 0; i < count; i++) {
        double regret = worst_regret(among[i], yardstick, &size);
        best = regret < *least ? among[i] : best;
        *least = fmin(*least, regret);
    }
    return best;
}

struct contender *contest_nominee(const struct contest *contest, const struct size_box *box) {
    struct yardstick yardstick = {0};
    for (size_t size = 0; size < contest->size_count; size++)
        if (contest->searched[size] && size_box_holds(box, &contest->sizes[size]))
            add_size(&yardstick, size, contest->contenders, contest->count);
    double of_members, of_all;
    least_regret(contest->members, contest->member_count, &yardstick, &of_members);
    struct contender *best = least_regret(contest->contenders, contest->count, &yardstick, &of_all);
    return of_all * (1 + CONTEST_TIE) < of_members ? best : NULL;
}

static int compare_nearly(const void *a, const void *b) {
    double x = ((const struct nearly *)a)->ratio, y = ((const struct nearly *)b)->ratio;
    return (x > y) - (x < y);
}

struct nearly *contest_closest(const struct contest *contest) {
    struct yardstick searched = {0};
    for (size_t size = 0; size < contest->size_count; size++)
        if (contest->searched[size])
            add_size(&searched, size, contest->contenders, contest->count);
    struct nearly *all = must_calloc(contest->count, sizeof *all);
    for (size_t i = 0; i < contest->count; i++) {
        struct contender *contender = contest->contenders[i];
        all[i] = (struct nearly){contender, INFINITY};
        for (size_t s = 0; !contender->member && s < searched.count; s++)
            if (contender_runs_at(contender, searched.sizes[s]))
                all[i].ratio =
                    fmin(all[i].ratio, contender->times[searched.sizes[s]] / searched.best[s]);
    }
    qsort(all, contest->count, sizeof *all, compare_nearly);
    return all;
}

const struct contender *contest_single(const struct contest *contest, double *regret,
                                       size_t *worst_size) {
    struct yardstick all = {0};
    for (size_t size = 0; size < contest->size_count; size++)
        add_size(&all, size, contest->members, contest->member_count);
    const struct contender *best =
        least_regret(contest->members, contest->member_count, &all, regret);
    if (best)
        worst_regret(best, &all, worst_size);
    return best;
}

int64_t contest_waves(const struct contest *contest, const struct contender *contender,
                      const struct size *size) {
    struct launch launches[REQUEST_MAX_STEPS];
    return size_winner_launches(contender->rule.winners, size, launches)
               ? (launch_blocks(launches) - 1) / contest->sm_count + 1
               : 0;
}
