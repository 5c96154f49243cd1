#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "daemon/front/options.h"

static struct options parse(const char *text) {
    struct options options;
    struct error error;
    json_t *json = json_loads(text, 0, NULL);
    assert_non_null(json);
    assert_true(options_parse(&options, json, &error));
    json_decref(json);
    return options;
}

static void a_job_is_shared_only_when_it_does_all_that_is_asked(void **state) {
    (void)state;
    static const struct {
        const char *running, *wanted;
        bool covers, equal;
    } cases[] = {
        {"{}", "{\"summary\": true, \"detach\": true, \"hint\": true}", true, true},
        {"{\"exhaustive\": true}", "{}", true, false},
        {"{}", "{\"exhaustive\": true}", false, false},
        {"{\"force\": true}", "{}", true, false},
        {"{}", "{\"force\": true}", false, false},
        {"{\"budget\": 5}", "{}", false, false},
        {"{}", "{\"time_s\": 1}", false, false},
        {"{}", "{\"mode\": \"lookup\"}", false, false},
        {"{\"mode\": \"lookup\"}", "{\"mode\": \"lookup\", \"hint\": true}", false, false},
        {"{\"mode\": \"outputs\"}", "{\"mode\": \"outputs\"}", false, false},
        {"{\"merge\": \"a\"}", "{\"merge\": \"a\"}", false, false},
        {"{\"shard\": {\"index\": 0, \"count\": 2}}", "{}", false, false},
        {"{\"compiler\": {\"fingerprint\": \"a\"}}", "{}", false, false},
        {"{\"compiler\": {\"fingerprint\": \"a\"}}", "{\"compiler\": {\"fingerprint\": \"b\"}}",
         false, false},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        struct options running = parse(cases[i].running), wanted = parse(cases[i].wanted);
        assert_int_equal(options_cover(&running, &wanted), cases[i].covers);
        assert_int_equal(options_equal(&running, &wanted), cases[i].equal);
    }
}

static struct store_query query_of(const char *text) {
    struct options options = parse(text);
    struct store_query query = {0};
    options_shape_query(&options, &query);
    return query;
}

static void the_options_decide_which_stored_result_will_do(void **state) {
    (void)state;
    assert_int_equal(query_of("{}").effort, EFFORT_SETTLED);
    assert_int_equal(query_of("{\"exhaustive\": true}").effort, EFFORT_EXHAUSTIVE);
    assert_int_equal(query_of("{\"budget\": 7}").effort, EFFORT_PARTIAL);
    assert_int_equal(query_of("{\"budget\": 7}").budget, 7);
    assert_int_equal(query_of("{\"budget\": 7, \"time_s\": 1}").budget, 0);
    assert_false(query_of("{\"time_s\": 1}").any);
    assert_true(query_of("{\"mode\": \"lookup\"}").any);
    assert_false(query_of("{\"mode\": \"lookup\", \"force\": true}").force);
    assert_true(query_of("{\"merge\": \"a\"}").force);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_is_shared_only_when_it_does_all_that_is_asked),
        cmocka_unit_test(the_options_decide_which_stored_result_will_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
