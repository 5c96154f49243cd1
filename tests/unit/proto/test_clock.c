#include <limits.h>

#include "proto/clock.h"
#include "tests/unit/proto/testing.h"

TEST(a_deadline_becomes_a_timeout_for_poll) {
    assert_int_equal(clock_poll_timeout(NO_DEADLINE), -1);
    assert_int_equal(clock_poll_timeout(0), 0);
    assert_int_equal(clock_poll_timeout(clock_now()), 0);
    assert_int_equal(clock_poll_timeout(clock_now() + 1e12), INT_MAX);
    assert_in_range(clock_poll_timeout(clock_now() + 1000), 900000, 1000001);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_deadline_becomes_a_timeout_for_poll),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
