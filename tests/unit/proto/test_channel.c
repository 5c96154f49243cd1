#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/channel.h"
#include "proto/clock.h"
#include "proto/memfile.h"
#include "tests/unit/proto/testing.h"

struct pair {
    struct channel near, far;
    struct error error;
};

static void pair_open(struct pair *pair, size_t limit) {
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    channel_init(&pair->near, ends[0], limit);
    channel_init(&pair->far, ends[1], limit);
}

static void pair_close(struct pair *pair) {
    channel_close(&pair->near);
    channel_close(&pair->far);
}

static void put(struct pair *pair, const char *bytes, size_t size, int fd) {
    assert_true(channel_send_bytes(&pair->far, bytes, size, fd, NO_DEADLINE, &pair->error));
}

static void expect_number(struct pair *pair, int number) {
    json_t *message = channel_receive(&pair->near, 0, &pair->error);
    assert_int_equal(json_integer_value(json_object_get(message, "n")), number);
    json_decref(message);
}

static void expect_failure(struct pair *pair, enum error_kind kind) {
    assert_null(channel_receive(&pair->near, 0, &pair->error));
    assert_int_equal(pair->error.kind, kind);
}

TEST(messages_arrive_whole_however_they_are_cut) {
    struct pair pair;
    pair_open(&pair, 100);
    put(&pair, "{\"n\":1}\0{\"n\":2}\0{\"n", 19, -1);
    expect_number(&pair, 1);
    expect_number(&pair, 2);
    expect_failure(&pair, ERROR_TIMEOUT);
    put(&pair, "\":3}", 5, -1);
    channel_close(&pair.far);
    expect_number(&pair, 3);
    expect_failure(&pair, ERROR_UNAVAILABLE);
    pair_close(&pair);
}

TEST(a_message_at_the_limit_passes_and_one_byte_more_does_not) {
    struct pair pair;
    pair_open(&pair, 7);
    put(&pair, "{\"n\":1}\0{\"n\":22}", 17, -1);
    expect_number(&pair, 1);
    expect_failure(&pair, ERROR_LIMIT);
    pair_close(&pair);
}

TEST(what_is_not_one_object_is_refused_and_the_stream_goes_on) {
    static const char stream[] = "[1]\0\0{\"n\":1,\"n\":2}\0{\"n\":\"\xff\"}\0{\"n\":4}";
    struct pair pair;
    pair_open(&pair, 100);
    put(&pair, stream, sizeof stream, -1);
    for (int i = 0; i < 4; i++)
        expect_failure(&pair, ERROR_INPUT);
    expect_number(&pair, 4);
    pair_close(&pair);
}

TEST(descriptors_arrive_in_order_and_close_on_exec) {
    struct pair pair;
    pair_open(&pair, 100);
    for (int n = 1; n <= 2; n++) {
        int fd = memfile_from("ab", (size_t)n, &pair.error);
        assert_true(channel_send_new(&pair.far, json_pack("{si}", "n", n), fd, 0, &pair.error));
        close(fd);
        expect_number(&pair, n);
    }
    for (size_t n = 1, size; n <= 2; n++) {
        int fd = channel_take_fd(&pair.near);
        assert_true(memfile_size(fd, &size, &pair.error));
        assert_int_equal(size, n);
        assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
        close(fd);
    }
    assert_int_equal(channel_take_fd(&pair.near), -1);
    pair_close(&pair);
}

TEST(descriptors_that_nobody_takes_are_limited_and_closed) {
    struct pair pair;
    int ends[2];
    char byte;
    pair_open(&pair, 100);
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    for (int i = 0; i <= CHANNEL_MAX_FDS; i++)
        put(&pair, " ", 1, ends[1]);
    close(ends[1]);
    expect_failure(&pair, ERROR_LIMIT);
    pair_close(&pair);
    assert_int_equal(read(ends[0], &byte, 1), 0);
    close(ends[0]);
}

TEST(sending_ends_at_the_deadline_or_at_a_closed_peer_without_a_signal) {
    struct pair pair;
    const size_t size = 16 << 20;
    char *bytes = calloc(size, 1);
    pair_open(&pair, 100);
    assert_false(channel_send_bytes(&pair.far, bytes, size, -1, clock_now() + 0.01, &pair.error));
    assert_int_equal(pair.error.kind, ERROR_TIMEOUT);
    channel_close(&pair.near);
    assert_false(channel_send_bytes(&pair.far, bytes, size, -1, NO_DEADLINE, &pair.error));
    assert_int_equal(pair.error.kind, ERROR_UNAVAILABLE);
    free(bytes);
    pair_close(&pair);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_arrive_whole_however_they_are_cut),
        cmocka_unit_test(a_message_at_the_limit_passes_and_one_byte_more_does_not),
        cmocka_unit_test(what_is_not_one_object_is_refused_and_the_stream_goes_on),
        cmocka_unit_test(descriptors_arrive_in_order_and_close_on_exec),
        cmocka_unit_test(descriptors_that_nobody_takes_are_limited_and_closed),
        cmocka_unit_test(sending_ends_at_the_deadline_or_at_a_closed_peer_without_a_signal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
