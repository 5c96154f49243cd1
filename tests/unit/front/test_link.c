#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/alloc.h"
#include "daemon/front/link.h"
#include "proto/channel.h"
#include "proto/memfile.h"

#define LARGE (2 << 20)

struct rig {
    uv_loop_t loop;
    struct user user;
    struct link *link;
    struct channel peer;
    int messages, drains;
    enum error_kind end;
};

static void on_message(void *owner, const struct message *message) {
    struct rig *rig = owner;
    assert_int_equal(json_integer_value(json_object_get(message->json, "n")), rig->messages++);
}

static void on_ended(void *owner, const struct error *error) {
    struct rig *rig = owner;
    rig->end = error->kind;
    link_close(rig->link);
    rig->link = NULL;
}

static void on_drained(void *owner) {
    ((struct rig *)owner)->drains++;
}

static int set_up(void **state) {
    static const struct link_handler handler = {on_message, on_ended, on_drained};
    struct rig *rig = *state = must_calloc(1, sizeof *rig);
    int sockets[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
    uv_loop_init(&rig->loop);
    rig->user.input.limit = rig->user.output.limit = SIZE_MAX;
    rig->link = link_create(&rig->loop, sockets[0], SIZE_MAX / 2, &rig->user, &handler, rig);
    channel_init(&rig->peer, sockets[1], SIZE_MAX / 2);
    link_start(rig->link);
    return 0;
}

// Whatever a test did, nothing stays charged.
static int tear_down(void **state) {
    struct rig *rig = *state;
    if (rig->link)
        link_close(rig->link);
    uv_run(&rig->loop, UV_RUN_DEFAULT);
    bool clean = uv_loop_close(&rig->loop) == 0 && !rig->user.input.used && !rig->user.output.used;
    channel_close(&rig->peer);
    free(rig);
    return clean ? 0 : -1;
}

static json_t *padded(int n, size_t size) {
    char *padding = memset(must_calloc(size + 1, 1), 'x', size);
    json_t *json = json_pack("{s:i, s:s}", "n", n, "padding", padding);
    free(padding);
    return json;
}

static void turn(struct rig *rig) {
    uv_run(&rig->loop, UV_RUN_NOWAIT);
}

static void peer_send(struct rig *rig, json_t *json) {
    char *text = must(json_dumps(json, 0));
    for (size_t sent = 0, size = strlen(text) + 1; sent < size && rig->link; turn(rig)) {
        ssize_t step = channel_write(rig->peer.fd, text + sent, size - sent, -1);
        sent += step > 0 ? (size_t)step : 0;
    }
    free(text);
    json_decref(json);
}

static void peer_expect(struct rig *rig, int n) {
    struct error error;
    json_t *json;
    while (!(json = channel_receive(&rig->peer, 0, &error))) {
        assert_int_equal(error.kind, ERROR_TIMEOUT);
        turn(rig);
    }
    assert_int_equal(json_integer_value(json_object_get(json, "n")), n);
    json_decref(json);
}

static void large_and_small_messages_arrive_in_order(void **state) {
    struct rig *rig = *state;
    for (int n = 0; n < 6; n++)
        peer_send(rig, padded(n, n % 3 ? 1 : LARGE));
    while (rig->messages < 6)
        uv_run(&rig->loop, UV_RUN_ONCE);
    assert_true(rig->user.input.used <= BULK_THRESHOLD);
}

static void output_keeps_its_order_and_its_descriptor_behind_a_large_dump(void **state) {
    struct rig *rig = *state;
    struct error error;
    link_write_json(rig->link, padded(0, LARGE), -1);
    link_write_json(rig->link, padded(1, 1), memfile_from("abc", 3, &error));
    peer_expect(rig, 0);
    peer_expect(rig, 1);
    assert_int_equal(rig->peer.fd_count, 1);
    assert_true(link_is_drained(rig->link));
}

static void a_client_that_does_not_read_is_not_read_from(void **state) {
    struct rig *rig = *state;
    json_t *json = padded(0, LARGE);
    char *text = must(json_dumps(json, 0));
    link_write(rig->link, text, strlen(text) + 1, -1);
    free(text);
    json_decref(json);
    peer_send(rig, padded(0, 1));
    assert_int_equal(rig->messages, 0);
    assert_true(rig->user.output.used > LARGE / 2);
    peer_expect(rig, 0);
    while (!rig->messages)
        uv_run(&rig->loop, UV_RUN_ONCE);
    assert_int_equal(rig->drains, 1);
}

static void a_watched_link_ends_at_a_close_and_not_at_a_half_close(void **state) {
    struct rig *rig = *state;
    link_pause(rig->link, true);
    shutdown(rig->peer.fd, SHUT_WR);
    turn(rig);
    assert_non_null(rig->link);
    channel_close(&rig->peer);
    turn(rig);
    assert_int_equal(rig->end, ERROR_UNAVAILABLE);
}

static void unfinished_input_counts_against_the_user(void **state) {
    struct rig *rig = *state;
    rig->user.input.limit = LARGE / 2;
    peer_send(rig, padded(0, LARGE));
    assert_int_equal(rig->end, ERROR_LIMIT);
}

static void closing_during_a_dump_frees_everything(void **state) {
    struct rig *rig = *state;
    struct error error;
    link_write_json(rig->link, padded(0, LARGE), -1);
    link_close(rig->link);
    rig->link = NULL;
    uv_run(&rig->loop, UV_RUN_DEFAULT);
    assert_null(channel_receive(&rig->peer, 0, &error));
    assert_int_equal(error.kind, ERROR_UNAVAILABLE);
}

#define RIGGED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        RIGGED(large_and_small_messages_arrive_in_order),
        RIGGED(output_keeps_its_order_and_its_descriptor_behind_a_large_dump),
        RIGGED(a_client_that_does_not_read_is_not_read_from),
        RIGGED(a_watched_link_ends_at_a_close_and_not_at_a_half_close),
        RIGGED(unfinished_input_counts_against_the_user),
        RIGGED(closing_during_a_dump_frees_everything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
