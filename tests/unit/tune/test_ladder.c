// Which carveouts are timed.
#include "tests/unit/tune/scripted.h"

#define COUNT 64

static size_t rungs_timed(const struct scripted *job, int p) {
    const struct combination *combination = job->ledger.by_point[p];
    size_t timed = 0;
    for (size_t i = 1; i < combination->candidate_count; i++)
        timed += combination->candidates[i].score.screened > 0;
    return timed;
}

static int combinations_walked(const struct scripted *job) {
    int walked = 0;
    for (int p = 0; p < COUNT; p++)
        walked += rungs_timed(job, p) > 0;
    return walked;
}

static void only_loses(struct scripted *self, int p, struct trial *trial) {
    (void)self;
    trial->duration_us = (p == 0 || p == 6 ? 100 : 300) * (trial->carveout < 0 ? 1 : 1.5);
}

TEST(where_carveouts_only_lose_the_scouts_and_the_leaders_alone_try_them) {
    struct scripted *job = scripted_create(COUNT, "\"auto\"", only_loses);
    scripted_explore(job);
    assert_in_range(combinations_walked(job), 4, 10);
    assert_int_equal(rungs_timed(job, 6), 1);
    scripted_destroy(job);
}

TEST(an_exhaustive_search_times_every_carveout) {
    struct scripted *job = scripted_create(COUNT, "\"auto\"", only_loses);
    job->tuner.limits.exhaustive = true;
    scripted_explore(job);
    for (int p = 0; p < COUNT; p++)
        assert_int_equal(rungs_timed(job, p), job->ledger.by_point[p]->candidate_count - 1);
    scripted_destroy(job);
}

// The last to be tried show the gain, and by then the winner has been passed over.
static void gains_late(struct scripted *self, int p, struct trial *trial) {
    (void)self;
    bool fits = trial->carveout == 43 || trial->carveout == 28;
    double us = p == 50 ? (fits ? 100 : 900) : p >= 16 && p < 32 ? (fits ? 250 : 900) : 300;
    trial->duration_us = 100 * us;
}

TEST(a_gain_in_one_part_of_the_space_is_looked_for_among_the_slow_in_all) {
    struct scripted *job = scripted_create(COUNT, "\"auto\"", gains_late);
    struct podium podium;
    job->tuner.limits.budget = COUNT;
    scripted_explore(job);
    assert_int_equal(scripted_finals(job, &podium), 50);
    assert_true(score_value(&podium.winner->score) == 1e4);
    scripted_destroy(job);
}

// The slow gain far down, where the leader loses. It gains on the top rung alone.
static void gains_apart(struct scripted *self, int p, struct trial *trial) {
    (void)self;
    bool low = trial->carveout >= 0 && trial->carveout <= 28, top = trial->carveout > 60;
    trial->duration_us = 100 * (p == 2 ? (top                   ? 75
                                          : trial->carveout < 0 ? 100
                                                                : 200)
                                : low  ? 250
                                       : 400);
}

TEST(a_leader_starts_at_the_top_wherever_others_gain) {
    struct scripted *job = scripted_create(COUNT, "\"auto\"", gains_apart);
    struct podium podium;
    scripted_explore(job);
    assert_int_equal(scripted_finals(job, &podium), 2);
    assert_true(score_value(&podium.winner->score) == 7500);
    scripted_destroy(job);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(where_carveouts_only_lose_the_scouts_and_the_leaders_alone_try_them),
        cmocka_unit_test(an_exhaustive_search_times_every_carveout),
        cmocka_unit_test(a_gain_in_one_part_of_the_space_is_looked_for_among_the_slow_in_all),
        cmocka_unit_test(a_leader_starts_at_the_top_wherever_others_gain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
