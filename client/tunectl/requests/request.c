#include "client/tunectl/flags.h"
#include "client/tunectl/output.h"
#include "client/tunectl/requests/commands.h"
#include "client/tunectl/terminal.h"
#include "core/load/load.h"

bool command_request(struct cli *cli, int argc, char **argv, struct error *error) {
    (void)cli; // a request is JSON with or without --json
    const struct flag none[] = {{0}};
    struct load_options options = {0};
    struct loaded_request loaded = {0};
    bool ok = load_take_flags(&options, &argc, argv, error) &&
              flags_parse(none, &argc, argv, error) &&
              flags_expect(argc, argv, 1, 1, "REQUEST", error) &&
              load_request(&loaded, argv[1], &options, error);
    for (size_t i = 0; i < loaded.note_count; i++)
        print_text(stderr, STYLE_WARNING, "note: %s\n", loaded.notes[i]);
    if (ok)
        print_json(loaded.json);
    loaded_request_clear(&loaded);
    load_options_clear(&options);
    return ok;
}
