#include <unistd.h>

#include "proto/memfile.h"
#include "tests/unit/proto/testing.h"

TEST(a_sealed_file_maps_and_cannot_change) {
    struct error error;
    struct mapping mapping;
    int fd = memfile_from("bytes", 5, &error);
    assert_true(memfile_map(fd, &mapping, &error));
    assert_int_equal(ftruncate(fd, 1), -1);
    assert_int_equal(pwrite(fd, "x", 1, 0), -1);
    assert_false(memfile_append(fd, "x", 1, &error));
    close(fd);
    assert_int_equal(mapping.size, 5);
    assert_memory_equal(mapping.data, "bytes", 5);
    memfile_unmap(&mapping);
}

TEST(an_empty_file_maps) {
    struct error error;
    struct mapping mapping;
    int fd = memfile_from("", 0, &error);
    assert_true(memfile_map(fd, &mapping, &error));
    assert_non_null(mapping.data);
    assert_int_equal(mapping.size, 0);
    memfile_unmap(&mapping);
    close(fd);
}

TEST(an_unsealed_file_and_a_pipe_are_refused) {
    struct error error;
    size_t size;
    int ends[2], fd = memfile_create(&error);
    assert_int_equal(pipe(ends), 0);
    assert_true(memfile_append(fd, "ab", 2, &error) && memfile_append(fd, "c", 1, &error));
    assert_false(memfile_size(fd, &size, &error));
    assert_false(memfile_size(ends[0], &size, &error));
    assert_int_equal(error.kind, ERROR_INPUT);
    assert_true(memfile_seal(fd, &error) && memfile_size(fd, &size, &error));
    assert_int_equal(size, 3);
    close(fd);
    close(ends[0]);
    close(ends[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sealed_file_maps_and_cannot_change),
        cmocka_unit_test(an_empty_file_maps),
        cmocka_unit_test(an_unsealed_file_and_a_pipe_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
