// Who wins the race, and on how many samples.
#include "tests/unit/tune/scripted.h"

static int winner_of(struct scripted *job, struct podium *podium) {
    scripted_explore(job);
    return scripted_finals(job, podium);
}

static void one_is_ahead(struct scripted *self, int p, struct trial *trial) {
    (void)self;
    trial->duration_us = p == 5 ? 194 : p == 9 ? 400 : 200;
}

TEST(a_gain_of_three_percent_is_found_in_three_percent_of_noise) {
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct scripted *job = scripted_create(12, "\"default\"", one_is_ahead);
        struct podium podium;
        job->noise = 0.03;
        job->draws = seed << 32;
        assert_int_equal(winner_of(job, &podium), 5);
        assert_null(job->ledger.by_point[9]->candidates->score.finals);
        scripted_destroy(job);
    }
}

TEST(without_noise_three_samples_settle_it_and_the_winner_is_checked_twice_more) {
    struct scripted *job = scripted_create(12, "\"default\"", one_is_ahead);
    struct podium podium;
    assert_int_equal(winner_of(job, &podium), 5);
    assert_int_equal(podium.winner->score.finals->count, 3);
    assert_int_equal(job->seen[5].checked, 3);
    assert_int_equal(job->seen[4].checked, 1);
    scripted_destroy(job);
}

static void half_lag_by_two_percent(struct scripted *self, int p, struct trial *trial) {
    (void)self;
    trial->duration_us = p == 0 ? 900 : p % 2 ? 300 : 306;
}

TEST(on_a_steady_gpu_one_turn_puts_out_a_small_lag_and_a_slow_baseline) {
    struct scripted *job = scripted_create(16, "\"default\"", half_lag_by_two_percent);
    struct podium podium;
    assert_int_equal(winner_of(job, &podium) % 2, 1);
    for (int p = 0; p < 16; p++)
        assert_int_equal(job->ledger.by_point[p]->candidates->score.finals->count, p % 2 ? 3 : 1);
    scripted_destroy(job);
}

static void sixteen_microseconds(struct scripted *self, int p, struct trial *trial) {
    (void)self;
    trial->duration_us = p ? 16 : 16.3;
}

TEST(a_lag_that_may_be_a_graphs_bias_gets_several_turns) {
    struct scripted *job = scripted_create(3, "\"default\"", sixteen_microseconds);
    struct podium podium;
    assert_int_equal(winner_of(job, &podium), 1);
    assert_int_equal(job->ledger.baseline->candidates->score.finals->count, 7);
    scripted_destroy(job);
}

static void rival_reads_low_once(struct scripted *self, int p, struct trial *trial) {
    trial->duration_us = p ? 108 : 100;
    bool racing = trial->repeat > 1;
    if (p && racing && !self->ledger.by_point[p]->candidates->score.finals)
        trial->score = 40;
}

TEST(one_low_sample_of_a_rival_does_not_put_out_the_baseline) {
    struct scripted *job = scripted_create(2, "\"default\"", rival_reads_low_once);
    struct podium podium;
    assert_int_equal(winner_of(job, &podium), 0);
    assert_float_equal(job->ledger.by_point[1]->candidates->score.finals->values[0], 40, 0);
    scripted_destroy(job);
}

// The job's time ends with its search.
static int winner_in_overtime(struct scripted *job) {
    struct podium podium;
    scripted_explore(job);
    job->tuner.limits.job_s = job->now;
    return scripted_finals(job, &podium);
}

static void slow_ties(struct scripted *self, int p, struct trial *trial) {
    (void)self;
    trial->duration_us = p == 0 ? 150e3 : p == 7 ? 100e3 : 102e3;
}

TEST(once_the_time_is_up_only_the_best_of_many_slow_ties_race) {
    struct scripted *job = scripted_create(32, "\"default\"", slow_ties);
    assert_int_equal(winner_in_overtime(job), 7);
    assert_true(job->now < job->tuner.limits.job_s + 2);
    scripted_destroy(job);
}

static void slower_in_the_finals(struct scripted *self, int p, struct trial *trial) {
    trial->duration_us =
        (p ? 115e3 * (1 + 0.015 * p) : 300e3) * (self->tuner.limits.job_s ? 1.15 : 1);
}

TEST(once_the_time_is_up_a_drift_starts_no_other_race) {
    struct scripted *job = scripted_create(16, "\"default\"", slower_in_the_finals);
    assert_int_equal(winner_in_overtime(job), 1);
    assert_true(job->now < job->tuner.limits.job_s + 3);
    scripted_destroy(job);
}

static void favourite_faults_late(struct scripted *self, int p, struct trial *trial) {
    trial->duration_us = p ? 200e3 + 1e3 * p : 212e3;
    if (p == 1 && self->tuner.limits.job_s)
        verdict_fail(&trial->verdict, STATUS_FAULT, "scripted");
}

TEST(once_the_time_is_up_the_next_best_takes_a_failed_favourites_place) {
    struct scripted *job = scripted_create(4, "\"default\"", favourite_faults_late);
    assert_int_equal(winner_in_overtime(job), 2);
    scripted_destroy(job);
}

static void baseline_hiccups(struct scripted *self, int p, struct trial *trial) {
    trial->duration_us = p ? 300 : self->seen[p].timed == 1 ? 2000 : 900;
}

TEST(a_hiccup_in_a_slow_baseline_does_not_make_the_speedup) {
    struct scripted *job = scripted_create(2, "\"default\"", baseline_hiccups);
    struct podium podium;
    assert_int_equal(winner_of(job, &podium), 1);
    const struct score *baseline = &job->ledger.baseline->candidates->score;
    assert_true(samples_quantile(baseline->finals, 1) == 2000 && score_value(baseline) == 900);
    scripted_destroy(job);
}

static void half_a_percent(struct scripted *self, int p, struct trial *trial) {
    (void)self;
    trial->duration_us = p == 1 ? 199 : 200;
}

TEST(a_tie_keeps_the_baseline) {
    struct scripted *job = scripted_create(3, "\"default\"", half_a_percent);
    struct podium podium;
    assert_int_equal(winner_of(job, &podium), 0);
    assert_int_equal(podium.fastest->combination->point, 1);
    scripted_destroy(job);
}

static void carveouts_matter(struct scripted *self, int p, struct trial *trial) {
    double gain = self->request->carveouts[1] == 14 ? 0.5 : 20;
    trial->duration_us = (p ? 150 : 200) - (trial->carveout == CARVEOUT_DEFAULT ? 0 : gain);
}

TEST(a_carveout_must_gain_more_than_a_tie_to_displace_the_default) {
    const char *const lists[] = {"[\"default\", 14]", "[\"default\", 28]"};
    for (int clear = 0; clear < 2; clear++) {
        struct scripted *job = scripted_create(2, lists[clear], carveouts_matter);
        struct podium podium;
        assert_int_equal(winner_of(job, &podium), 1);
        assert_int_equal(podium.winner->carveout, clear ? 28 : CARVEOUT_DEFAULT);
        scripted_destroy(job);
    }
}

static void lucky_at_first(struct scripted *self, int p, struct trial *trial) {
    bool lucky = p == 1 && self->seen[p].timed < 1;
    trial->duration_us = lucky ? 100 : (double[]){300, 250, 150}[p];
}

TEST(a_lucky_screening_sample_neither_wins_nor_shuts_the_best_out) {
    struct scripted *job = scripted_create(3, "\"default\"", lucky_at_first);
    struct podium podium;
    assert_int_equal(winner_of(job, &podium), 2);
    scripted_destroy(job);
}

static void wrong_on_the_second_poison(struct scripted *self, int p, struct trial *trial) {
    (void)self;
    trial->duration_us = (double[]){300, 100, 200}[p];
    if (p == 1 && trial->check == CHECK_SECOND)
        verdict_fail(&trial->verdict, STATUS_WRONG_RESULT, "scripted");
}

TEST(a_leader_that_fails_its_last_check_gives_way_to_the_next) {
    struct scripted *job = scripted_create(3, "\"default\"", wrong_on_the_second_poison);
    struct podium podium;
    assert_int_equal(winner_of(job, &podium), 2);
    assert_int_equal(scripted_status(job, 1), STATUS_WRONG_RESULT);
    scripted_destroy(job);
}

static void slow_but_cheap(struct scripted *self, int p, struct trial *trial) {
    (void)self;
    trial->duration_us = p == 2 ? 500 : 100;
    trial->score = p == 2 ? 80 : 100;
}

TEST(the_least_score_wins_whatever_its_duration) {
    struct scripted *job = scripted_create(3, "\"default\"", slow_but_cheap);
    struct podium podium;
    assert_int_equal(winner_of(job, &podium), 2);
    scripted_destroy(job);
}

TEST(a_gpu_that_stays_busy_marks_the_result_and_ends_the_reruns) {
    struct scripted *job = scripted_create(12, "\"default\"", one_is_ahead);
    struct podium podium;
    scripted_explore(job);
    job->disturbed_looks = 1000000;
    assert_int_equal(scripted_finals(job, &podium), 5);
    assert_true(job->tuner.disturbed && job->tuner.warning_count == 1);
    scripted_destroy(job);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gain_of_three_percent_is_found_in_three_percent_of_noise),
        cmocka_unit_test(
            without_noise_three_samples_settle_it_and_the_winner_is_checked_twice_more),
        cmocka_unit_test(on_a_steady_gpu_one_turn_puts_out_a_small_lag_and_a_slow_baseline),
        cmocka_unit_test(one_low_sample_of_a_rival_does_not_put_out_the_baseline),
        cmocka_unit_test(once_the_time_is_up_only_the_best_of_many_slow_ties_race),
        cmocka_unit_test(once_the_time_is_up_a_drift_starts_no_other_race),
        cmocka_unit_test(once_the_time_is_up_the_next_best_takes_a_failed_favourites_place),
        cmocka_unit_test(a_hiccup_in_a_slow_baseline_does_not_make_the_speedup),
        cmocka_unit_test(a_lag_that_may_be_a_graphs_bias_gets_several_turns),
        cmocka_unit_test(a_tie_keeps_the_baseline),
        cmocka_unit_test(a_carveout_must_gain_more_than_a_tie_to_displace_the_default),
        cmocka_unit_test(a_lucky_screening_sample_neither_wins_nor_shuts_the_best_out),
        cmocka_unit_test(a_leader_that_fails_its_last_check_gives_way_to_the_next),
        cmocka_unit_test(the_least_score_wins_whatever_its_duration),
        cmocka_unit_test(a_gpu_that_stays_busy_marks_the_result_and_ends_the_reruns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
