#include <stdlib.h>
#include <unistd.h>

#include "proto/buffer.h"
#include "tests/unit/proto/testing.h"

TEST(text_grows_and_stays_terminated) {
    struct buffer buffer = {0};
    assert_string_equal(buffer_text(&buffer), "");
    for (int i = 0; i < 1000; i++) {
        buffer_printf(&buffer, "%03d", i);
        buffer_append(&buffer, ",", 1);
        assert_int_equal(strlen(buffer.data), buffer.size);
    }
    assert_string_equal(buffer.data + 3992, "998,999,");
    buffer_clear(&buffer);
    assert_null(buffer.data);
}

TEST(a_failure_sticks_and_drops_what_follows) {
    struct buffer buffer = {0};
    buffer_printf(&buffer, "kept");
    assert_false(buffer_reserve(&buffer, SIZE_MAX));
    buffer_printf(&buffer, "lost");
    assert_true(buffer.failed);
    assert_string_equal(buffer_text(&buffer), "kept");
    buffer_clear(&buffer);
}

TEST(a_file_is_read_up_to_exactly_its_limit) {
    char path[] = "/tmp/gpu-tuned-buffer-XXXXXX";
    int fd = mkstemp(path);
    assert_int_equal(write(fd, "ab\0cd", 5), 5);
    close(fd);
    struct buffer buffer = {0};
    struct error error;
    buffer_printf(&buffer, ">");
    assert_true(buffer_read_file(&buffer, path, 5, &error));
    assert_memory_equal(buffer.data, ">ab\0cd", 7);
    assert_false(buffer_read_file(&buffer, path, 4, &error));
    assert_contains(error.message, "limit of 4 bytes");
    unlink(path);
    assert_false(buffer_read_file(&buffer, path, 5, &error));
    assert_int_equal(error.kind, ERROR_INPUT);
    assert_contains(error.message, path);
    buffer_clear(&buffer);
}

TEST(an_endless_file_and_a_folder_are_refused) {
    struct buffer buffer = {0};
    struct error error;
    assert_false(buffer_read_file(&buffer, "/dev/zero", 100000, &error));
    assert_contains(error.message, "limit");
    assert_false(buffer_read_file(&buffer, "/", 100000, &error));
    assert_contains(error.message, "directory");
    buffer_clear(&buffer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_grows_and_stays_terminated),
        cmocka_unit_test(a_failure_sticks_and_drops_what_follows),
        cmocka_unit_test(a_file_is_read_up_to_exactly_its_limit),
        cmocka_unit_test(an_endless_file_and_a_folder_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
