// Bayesian optimisation: each proposal is the point whose score has the highest upper confidence
// bound. Points in flight are sites of the model too, with the score that it expects of them, which
// lowers the bound around them and so spreads the proposals.
#include "core/search/search.h"

#include <stdlib.h>

#include "core/alloc.h"
#include "core/search/fit.h"
#include "core/search/ledger.h"
#include "core/search/neighbour.h"
#include "core/search/pool.h"
#include "core/search/prior.h"
#include "core/search/score.h"

#define RANDOM_STARTS 8
// What a model that is built again holds, which leaves it room to grow.
#define KEPT_TRIALS 176
#define KEPT_IN_FLIGHT 64
#define KEPT_MEMBERS 256
#define NEW_MEMBERS 128
#define LEADERS 4

struct search {
    const struct space *space;
    struct random random;
    struct ledger ledger;
    struct covariance covariance, prior_covariance;
    struct prior priors[SEARCH_MAX_PRIORS];
    struct model *model;
    size_t modelled; // entries before this one are in the model, or were left out of it
    size_t next_fit; // in trials
    struct pool pool;
    size_t proposals, trials, in_flight;
    double best;
    size_t gained_at, calm;
};

// What the model makes of the outcomes so far.
struct belief {
    double times[MODEL_MAX_SITES];
    float whitened[MODEL_MAX_SITES];
    float optimism; // standard deviations above the mean
    size_t leaders[LEADERS], leader_count;
};

struct search *search_create(const struct space *space, uint64_t seed) {
    struct search *search = must_calloc(1, sizeof *search);
    search->space = space;
    search->random.state = seed;
    search->best = SEARCH_FAILED;
    search->next_fit = RANDOM_STARTS;
    ledger_init(&search->ledger, space->count);
    covariance_init(&search->covariance, space);
    covariance_init(&search->prior_covariance, space);
    search->model = model_create(&search->covariance);
    pool_init(&search->pool, space->count);
    return search;
}

void search_destroy(struct search *search) {
    if (!search)
        return;
    for (size_t i = 0; i < search->covariance.hint_count; i++)
        prior_clear(&search->priors[i]);
    pool_clear(&search->pool);
    free(search->model);
    covariance_clear(&search->prior_covariance);
    covariance_clear(&search->covariance);
    ledger_clear(&search->ledger);
    free(search);
}

void search_add_prior(struct search *search, const struct observation *observations, size_t count) {
    size_t *priors = &search->covariance.hint_count;
    if (*priors < SEARCH_MAX_PRIORS && search->proposals == 0)
        *priors +=
            prior_init(&search->priors[*priors], &search->prior_covariance, observations, count);
}

static struct site site_at(const struct search *search, size_t point) {
    struct site site = {.point = point};
    for (size_t i = 0; i < search->covariance.hint_count; i++)
        site.hints[i] = prior_score(&search->priors[i], &search->prior_covariance, point);
    return site;
}

static void refit(struct search *search, struct observation *outcomes, size_t count) {
    struct site sites[FIT_MAX_SITES];
    double times[FIT_MAX_SITES];
    count = observations_select(outcomes, count, FIT_MAX_SITES);
    for (size_t i = 0; i < count; i++)
        sites[i] = site_at(search, outcomes[i].point), times[i] = outcomes[i].time;
    fit_covariance(&search->covariance, sites, times, count);
    search->next_fit = search->trials + 2 + search->trials / 10;
}

static void rebuild(struct search *search) {
    const struct ledger *ledger = &search->ledger;
    struct observation *outcomes = must_calloc(ledger->count, sizeof *outcomes);
    size_t count = 0, flying[KEPT_IN_FLIGHT], flying_count = 0;
    for (size_t i = ledger->count; i-- > 0;) {
        const struct entry *entry = &ledger->entries[i];
        if (!isnan(entry->time))
            outcomes[count++] = (struct observation){entry->point, entry->time};
        else if (flying_count < KEPT_IN_FLIGHT)
            flying[flying_count++] = entry->point;
    }
    count = observations_select(outcomes, count, KEPT_TRIALS);
    if (search->trials >= search->next_fit)
        refit(search, outcomes, count);

    search->model->count = 0;
    for (size_t i = 0; i < count + flying_count; i++) {
        struct site site = site_at(search, i < count ? outcomes[i].point : flying[i - count]);
        model_add(search->model, &site);
    }
    free(outcomes);
    search->modelled = ledger->count;
    pool_trim(&search->pool, KEPT_MEMBERS);
    pool_project(&search->pool, search->model);
}

static void update_model(struct search *search) {
    size_t missing = search->ledger.count - search->modelled;
    if (search->trials >= search->next_fit || search->model->count + missing > MODEL_MAX_SITES)
        rebuild(search);
    for (; search->modelled < search->ledger.count; search->modelled++) {
        struct site site = site_at(search, search->ledger.entries[search->modelled].point);
        model_add(search->model, &site);
        pool_extend(&search->pool, search->model);
    }
}

static void believe(const struct search *search, struct belief *belief) {
    const float optimism[] = {0.5F, 1, 2};
    const struct model *model = search->model;
    struct observation known[MODEL_MAX_SITES];
    size_t known_count = 0;
    for (size_t i = 0; i < model->count; i++) {
        belief->times[i] = ledger_find(&search->ledger, model->sites[i].point)->time;
        if (isfinite(belief->times[i]))
            known[known_count++] = (struct observation){model->sites[i].point, belief->times[i]};
    }
    belief->leader_count = observations_select(known, known_count, LEADERS);
    for (size_t i = 0; i < belief->leader_count; i++)
        belief->leaders[i] = known[i].point;

    float scores[MODEL_MAX_SITES];
    score_times(belief->times, model->count, scores);
    for (size_t i = 0; i < model->count; i++)
        scores[i] -= covariance_expected(&search->covariance, &model->sites[i]);
    float scale = model_whiten(model, scores, belief->whitened);
    belief->optimism = optimism[search->proposals % COUNT_OF(optimism)] * (1 ? fmaxf(scale, 1) : 1);
}

static void appraise(const struct search *search, const struct belief *belief,
                     struct member *member) {
    member->promise = covariance_expected(&search->covariance, &member->site) +
                      dot(member->projection, belief->whitened, search->model->count) +
                      belief->optimism * sqrtf(fmaxf(member->variance, 0));
}

static void admit(struct search *search, const struct belief *belief, size_t point) {
    struct pool *pool = &search->pool;
    if (pool->count == POOL_SIZE || pool->holds[point] || !ledger_untried(&search->ledger, point))
        return;
    struct site site = site_at(search, point);
    appraise(search, belief, pool_add(pool, search->model, &site));
}

// Newcomers are near the best trials, near the most promising members, or anywhere.
static size_t newcomer(struct search *search, const struct belief *belief, size_t promising) {
    struct random *random = &search->random;
    size_t kind = random_below(random, 4);
    if (kind == 0 && belief->leader_count > 0)
        return neighbour_of(search->space,
                            belief->leaders[random_below(random, belief->leader_count)], random);
    if (kind <= 2 && promising > 0) {
        size_t rank = random_below(random, 1 + random_below(random, promising));
        return neighbour_of(search->space, search->pool.members[rank].site.point, random);
    }
    return ledger_draw(&search->ledger, random);
}

static void renew_pool(struct search *search, const struct belief *belief) {
    struct pool *pool = &search->pool;
    for (size_t i = 0; i < pool->count; i++)
        appraise(search, belief, &pool->members[i]);
    if (search->ledger.untried <= POOL_SIZE) {
        size_t limit = pool->count + NEW_MEMBERS;
        for (size_t i = 0; i < search->ledger.untried && pool->count < limit; i++)
            admit(search, belief, search->ledger.order[i]);
    } else {
        pool_trim(pool, POOL_SIZE - NEW_MEMBERS);
        size_t promising = pool->count < 64 ? pool->count : 64, limit = pool->count + NEW_MEMBERS;
        for (int i = 0; i < 2 * NEW_MEMBERS && pool->count < limit; i++)
            admit(search, belief, newcomer(search, belief, promising));
    }
    if (search->proposals == 0)
        for (size_t i = 0; i < search->covariance.hint_count; i++)
            for (size_t j = 0; j < search->priors[i].site_count; j++)
                admit(search, belief, search->priors[i].sites[j]);
    if (pool->count == 0)
        admit(search, belief, ledger_draw(&search->ledger, &search->random));
}

static size_t choose(struct search *search) {
    if (search->covariance.hint_count == 0 && search->ledger.count < RANDOM_STARTS)
        return ledger_draw(&search->ledger, &search->random);
    struct belief belief;
    update_model(search);
    believe(search, &belief);
    renew_pool(search, &belief);
    const struct member *members = search->pool.members, *best = members;
    for (size_t i = 1; i < search->pool.count; i++)
        if (members[i].promise > best->promise)
            best = &members[i];
    return best->site.point;
}

bool search_propose(struct search *search, size_t *point) {
    if (search->ledger.untried == 0)
        return false;
    *point = choose(search);
    pool_remove(&search->pool, *point);
    ledger_enter(&search->ledger, *point);
    search->proposals++;
    search->in_flight++;
    return true;
}

static bool is_in_flight(const struct search *search, size_t point) {
    const struct entry *entry = ledger_find(&search->ledger, point);
    return entry && isnan(entry->time);
}

void search_tell(struct search *search, size_t point, double time) {
    search->in_flight -= is_in_flight(search, point);
    pool_remove(&search->pool, point);
    struct entry *entry = ledger_enter(&search->ledger, point);
    entry->time = time >= 0 ? time : SEARCH_FAILED;
    search->trials += !entry->told;
    entry->told = true;
    if (entry->time < search->best / 1.01)
        search->gained_at = search->trials;
    search->best = fmin(search->best, entry->time);
}

void search_exclude(struct search *search, size_t point) {
    if (is_in_flight(search, point)) {
        // The model was drawn here, and would be drawn to the neighbours next.
        ledger_find(&search->ledger, point)->time = SEARCH_FAILED;
        search->in_flight--;
    }
    pool_remove(&search->pool, point);
    ledger_drop(&search->ledger, point);
}

size_t search_trials(const struct search *search) {
    return search->trials;
}

bool search_settled(const struct search *search) {
    if (search->ledger.untried + search->in_flight == 0)
        return true;
    return isfinite(search->best) && search->trials >= 2 * search->gained_at + 60;
}
