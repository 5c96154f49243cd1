// without FEATURES PROGRAM...: runs a program as on a kernel that lacks some of landlock,
// namespaces and seccomp.
#include <errno.h>
#include <seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    if (argc < 3 || !filter)
        return 2;
    const uint32_t absent = SCMP_ACT_ERRNO(ENOSYS);
    if (strstr(argv[1], "landlock"))
        seccomp_rule_add(filter, absent, SCMP_SYS(landlock_create_ruleset), 0);
    if (strstr(argv[1], "namespaces"))
        seccomp_rule_add(filter, absent, SCMP_SYS(unshare), 0);
    if (strstr(argv[1], "seccomp")) {
        seccomp_rule_add(filter, absent, SCMP_SYS(seccomp), 0);
        seccomp_rule_add(filter, SCMP_ACT_ERRNO(EINVAL), SCMP_SYS(prctl), 1,
                         SCMP_A0(SCMP_CMP_EQ, PR_SET_SECCOMP));
    }
    if (seccomp_load(filter) == 0)
        execv(argv[2], argv + 2);
    perror(argv[2]);
    _exit(2);
}
