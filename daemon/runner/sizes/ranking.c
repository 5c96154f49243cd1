#include "daemon/runner/sizes/ranking.h"

#include <math.h>
#include <stdlib.h>

#include "core/alloc.h"

#define MOST_WAVES 32 // as a limit: beyond it, one more wave is a small step
// Answering for a size is worth this loss. A member takes as many sizes as gains most.
#define ANSWER_WORTH 0.05

struct ranker {
    const struct contest *contest;
    const struct contender *usual;
    const bool *eligible;
    const struct spot **open; // that have no answer yet
    size_t open_count;
};

struct bid {
    size_t member;
    int64_t most_waves;
    double worth;
};

static bool serves(const struct contest *contest, const struct contender *member,
                   const struct size_box *box) {
    bool runs = false;
    for (size_t size = 0; size < contest->size_count; size++)
        if (size_box_holds(box, &contest->sizes[size]) && member->times[size] != OUTCOME_EXCLUDED &&
            contest_waves(contest, member, &contest->sizes[size]) &&
            !(runs = contender_runs_at(member, size)))
            return false;
    return runs;
}

struct eligible ranking_eligible(const struct contest *contest, const struct size_box *cell) {
    struct eligible eligible = {0};
    for (size_t i = 0; i < contest->member_count; i++)
        eligible.members[i] = serves(contest, contest->members[i], cell);
    return eligible;
}

static void outbid(const struct ranker *ranker, size_t member, bool may_limit, struct bid *best) {
    bool favoured = member == 0 || ranker->contest->members[member] == ranker->usual;
    double worths[MOST_WAVES + 2] = {0}; // by waves
    size_t counts[MOST_WAVES + 2] = {0}, left = 0;
    for (size_t i = 0; i < ranker->open_count; i++) {
        const struct prospect *prospect = &ranker->open[i]->prospects[member];
        if (isinf(prospect->regret))
            continue;
        int64_t waves = prospect->waves > MOST_WAVES ? MOST_WAVES + 1 : prospect->waves;
        worths[waves] += ANSWER_WORTH - forecast_loss(prospect->regret) +
                         (favoured ? forecast_loss(CONTEST_TIE) : 0);
        counts[waves]++;
        left++;
    }
    double worth = 0;
    for (int64_t waves = 1; left; waves++) {
        worth += worths[waves];
        left -= counts[waves];
        if (counts[waves] && (may_limit || !left) && worth > best->worth)
            *best = (struct bid){member, left ? waves : 0, worth};
    }
}

static void accept_bid(struct ranker *ranker, const struct bid *bid, struct ranking *ranking) {
    size_t kept = 0;
    for (size_t i = 0; i < ranker->open_count; i++) {
        const struct prospect *prospect = &ranker->open[i]->prospects[bid->member];
        if (isinf(prospect->regret) || (bid->most_waves && prospect->waves > bid->most_waves)) {
            ranker->open[kept++] = ranker->open[i];
        } else {
            ranking->loss += forecast_loss(prospect->regret);
            ranking->worst_regret = fmax(ranking->worst_regret, prospect->regret);
        }
    }
    ranker->open_count = kept;
    // A member's turn that follows its own only raises the limit.
    const struct contender *member = ranker->contest->members[bid->member];
    ranking->count -= ranking->count && ranking->items[ranking->count - 1].member == member;
    ranking->items[ranking->count++] = (struct ranked){member, bid->most_waves};
}

// The last place is kept for one that allows all that the baseline does, and the one before it for
// a member without a limit.
static void fill(struct ranker *ranker, struct ranking *ranking) {
    const struct contest *contest = ranker->contest;
    while (ranking->count + 1 < SIZE_TABLE_MAX_CHOICES) {
        struct bid best = {.worth = -INFINITY};
        for (size_t i = 0; i < contest->member_count; i++)
            if (ranker->eligible[i])
                outbid(ranker, i, ranking->count + 2 < SIZE_TABLE_MAX_CHOICES, &best);
        if (isinf(best.worth))
            break;
        accept_bid(ranker, &best, ranking);
        if (!ranker->open_count && !contest->members[best.member]->constrained)
            return;
    }
    for (size_t i = 0; i < contest->member_count; i++)
        if (ranker->eligible[i] && !contest->members[i]->constrained) {
            accept_bid(ranker, &(struct bid){i}, ranking);
            return;
        }
}

struct ranking ranking_make(const struct contest *contest, const struct forecast *forecast,
                            const struct size_box *box, const struct eligible *eligible,
                            const struct contender *usual) {
    struct ranker ranker = {contest, usual, eligible->members};
    ranker.open = must_calloc(forecast->spot_count + 1, sizeof *ranker.open);
    for (size_t i = 0; i < forecast->spot_count; i++)
        if (size_box_holds(box, &forecast->spots[i].size))
            ranker.open[ranker.open_count++] = &forecast->spots[i];
    struct ranking ranking = {.spots = ranker.open_count};
    fill(&ranker, &ranking);
    ranking.unanswered = ranker.open_count;
    free(ranker.open);
    return ranking;
}
