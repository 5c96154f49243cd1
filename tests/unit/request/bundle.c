#include <string.h>
#include <unistd.h>

#include "proto/memfile.h"
#include "tests/unit/request/sample.h"

static struct hash digest_of(const char *request, const char *source, const char *header) {
    struct bundle bundle = {0};
    struct error error;
    struct hash digest = {0};
    json_t *json = loose_json(request);
    assert_true(bundle_add(&bundle, "k.cu", FILE_KERNEL, source, strlen(source), NULL, &error));
    assert_true(bundle_add(&bundle, "k.h", FILE_HEADER, header, strlen(header), NULL, &error));
    assert_true(bundle_digest(&bundle, json, &digest, &error));
    json_decref(json);
    bundle_clear(&bundle);
    return digest;
}

static void the_digest_follows_source_header_and_request_but_not_key_order(void **state) {
    (void)state;
    struct hash first = digest_of("{'a': 1, 'b': 2}", "s", "h");
    assert_true(hash_equal(first, digest_of("{ 'b':2,\n'a':1}", "s", "h")));
    assert_false(hash_equal(first, digest_of("{'a': 1, 'b': 3}", "s", "h")));
    assert_false(hash_equal(first, digest_of("{'a': 1, 'b': 2}", "t", "h")));
    assert_false(hash_equal(first, digest_of("{'a': 1, 'b': 2}", "s", "i")));
}

static void packed_files_come_back(void **state) {
    (void)state;
    struct bundle sent = {0}, received = {0};
    struct error error;
    struct mapping mapping = {0};
    json_t *files = NULL;
    int fd = -1;
    assert_true(bundle_add(&sent, "a", FILE_KERNEL, "one", 3, NULL, &error));
    assert_true(bundle_add(&sent, "a", FILE_DATA, "t\0o", 3, NULL, &error));
    assert_true(bundle_add(&sent, "e", FILE_HEADER, NULL, 0, NULL, &error));
    assert_true(bundle_pack(&sent, &files, &fd, &error) && memfile_map(fd, &mapping, &error));
    json_array_append_new(files, loose_json("{'name': 't', 'text': 'one'}"));
    json_array_append_new(files, loose_json("{'name': 'b', 'role': 'data', 'base64': 'dABv'}"));
    assert_true(bundle_unpack(&received, files, mapping.data, mapping.size, &error));
    assert_int_equal(received.count, 5);
    for (size_t i = 0; i < received.count; i++) {
        assert_true(hash_equal(received.files[i].hash, sent.files[i % 3].hash));
        assert_int_equal(received.files[i].role, sent.files[i % 3].role);
    }
    bundle_clear(&sent);
    bundle_clear(&received);
    memfile_unmap(&mapping);
    json_decref(files);
    close(fd);
}

static void bad_lists_of_files_are_refused(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"[{'name': 'a', 'offset': 2, 'size': 3}]", "outside the payload"},
        {"[{'name': 'a', 'offset': -1, 'size': 1}]", "outside the payload"},
        {"[{'name': 'a', 'offset': 9223372036854775807, 'size': 2}]", "outside the payload"},
        {"[{'name': 'a', 'base64': '!'}]", "not valid base64"},
        {"[{'name': 'a', 'text': '', 'role': 'x'}]", "role"},
        {"[{'name': 'a'}]", "give one of"},
        {"[{'text': ''}]", "name"},
        {"[{'name': 'a', 'text': ''}, {'name': 'a', 'text': ''}]", "files[1]: the kernel file"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct bundle bundle = {0};
        struct error error;
        json_t *files = loose_json(cases[i][0]);
        assert_false(bundle_unpack(&bundle, files, "1234", 4, &error));
        assert_contains(error.message, cases[i][1]);
        json_decref(files);
    }
}

static void a_request_needs_its_files_at_their_sizes(void **state) {
    (void)state;
    struct request *request =
        sample_request("'args': [{'type': 'i16', 'count': 2, 'fill': {'file': 'd'}}]");
    struct bundle bundle = {0};
    struct error error;
    assert_false(request_check_files(request, &bundle, &error));
    assert_contains(error.message, "\"k.cu\" was not sent");
    assert_true(bundle_add(&bundle, "k.cu", FILE_KERNEL, "", 0, NULL, &error));
    assert_true(bundle_add(&bundle, "d", FILE_DATA, "123", 3, NULL, &error));
    assert_false(request_check_files(request, &bundle, &error));
    assert_contains(error.message, "holds 3 bytes of data, but arg0 needs 4");
    bundle_clear(&bundle);
    request_destroy(request);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_digest_follows_source_header_and_request_but_not_key_order),
        cmocka_unit_test(packed_files_come_back),
        cmocka_unit_test(bad_lists_of_files_are_refused),
        cmocka_unit_test(a_request_needs_its_files_at_their_sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
