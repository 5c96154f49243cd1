#include "core/sandbox/sandbox.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "core/sandbox/filter.h"
#include "core/sandbox/landlock.h"
#include "core/sandbox/mounts.h"

struct sandbox_support sandbox_probe(void) {
    struct sandbox_support support = {sandbox_landlock_abi(), sandbox_has_seccomp()};
    support.namespaces = !support.landlock && mounts_available();
    return support;
}

const char *sandbox_compiler_mechanism(struct sandbox_support support) {
    return support.landlock ? "landlock" : support.seccomp ? "seccomp" : "none";
}

const char *sandbox_store_mechanism(struct sandbox_support support) {
    return support.landlock ? "landlock" : support.namespaces ? "namespace" : "none";
}

// A parent that died before this call shows as the end of descriptor 3.
bool sandbox_start_child(int argc, char **argv, struct confinement *confinement,
                         struct error *error) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    *confinement = (struct confinement){0};
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--store") == 0 && i + 1 < argc)
            confinement->store = argv[++i];
        else if (strcmp(argv[i], "--cache") == 0 && i + 1 < argc)
            confinement->cache = argv[++i];
        else if (strcmp(argv[i], "--allow-mps") == 0)
            confinement->allow_mps = true;
        else
            return failure(error, ERROR_INPUT,
                           "unexpected argument %s. This program is for tuned to start.", argv[i]);
    }
    return true;
}

static bool forgo_privileges(struct error *error) {
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 ||
           failure(error, ERROR_FAILED, "cannot give up privileges: %s", strerror(errno));
}

bool sandbox_confine(const struct confinement *confinement, struct error *error) {
    struct sandbox_support support = sandbox_probe();
    struct hidden hidden;
    hidden_resolve(&hidden, confinement);
    bool ok = forgo_privileges(error) && (!support.landlock || landlock_hide(&hidden, error)) &&
              (!support.namespaces || mounts_hide(&hidden, error));
    hidden_clear(&hidden);
    // Either of those already limits tracing to the process's own children.
    bool tracing = support.landlock || support.namespaces;
    return ok && (!support.seccomp || filter_child(tracing, confinement->allow_mps, error));
}

bool sandbox_confine_compiler(char *const *readable, size_t count, bool required,
                              struct error *error) {
    bool landlock = sandbox_landlock_abi(), seccomp = sandbox_has_seccomp();
    if (!landlock && !seccomp)
        return !required ||
               failure(error, ERROR_NEEDS_COMPILER,
                       "this machine has neither Landlock nor seccomp to confine a compiler");
    return forgo_privileges(error) && (!landlock || landlock_read_only(readable, count, error)) &&
           (!seccomp || filter_compiler(landlock, error));
}
