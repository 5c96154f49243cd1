#include "core/sandbox/filter.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "core/alloc.h"
#include "core/sandbox/sandbox.h"

#define MODE_FILTER 2
#define SOCKET_TYPE_MASK 0xf
#define NEW_NAMESPACES                                                                             \
    (CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS)

struct filter {
    scmp_filter_ctx context;
    int cause; // of the first failure, negative
};

bool sandbox_has_seccomp(void) {
    return prctl(PR_SET_SECCOMP, MODE_FILTER, NULL, 0, 0) < 0 && errno == EFAULT;
}

// `names` are between spaces. One that this architecture or libseccomp lacks is passed over.
static void add_if(struct filter *filter, uint32_t action, const char *names,
                   const struct scmp_arg_cmp *condition) {
    char *list = must(strdup(names)), *rest = list;
    for (const char *name; !filter->cause && (name = strsep(&rest, " "));) {
        int number = seccomp_syscall_resolve_name(name);
        if (number >= 0)
            filter->cause =
                seccomp_rule_add_array(filter->context, action, number, !!condition, condition);
    }
    free(list);
}

static void add(struct filter *filter, uint32_t action, const char *names) {
    add_if(filter, action, names, NULL);
}

static bool load(struct filter *filter, struct error *error) {
    if (!filter->cause)
        filter->cause = seccomp_load(filter->context);
    seccomp_release(filter->context);
    return !filter->cause || failure(error, ERROR_FAILED, "cannot install a seccomp filter: %s",
                                     strerror(-filter->cause));
}

bool filter_child(bool tracing, bool connecting, struct error *error) {
    struct filter filter = {must(seccomp_init(SCMP_ACT_ALLOW))};
    const uint32_t refuse = SCMP_ACT_ERRNO(EACCES);
    // cuInit() listens on a Unix socket, and takes this error to mean that no MPS server runs.
    if (!connecting)
        add(&filter, SCMP_ACT_ERRNO(ENOENT), "connect");
    add_if(&filter, SCMP_ACT_ERRNO(EAFNOSUPPORT), "socket", &SCMP_A0(SCMP_CMP_NE, AF_UNIX));
    // Datagrams need no connection. For a Unix socket, SOCK_RAW means SOCK_DGRAM.
    add_if(&filter, refuse, "socket socketpair",
           &SCMP_A1(SCMP_CMP_MASKED_EQ, SOCKET_TYPE_MASK & ~(SOCK_DGRAM ^ SOCK_RAW), SOCK_DGRAM));
    add(&filter, refuse,
        "io_uring_setup open_by_handle_at truncate mount umount2 pivot_root chroot setns unshare "
        "open_tree move_mount fsopen fsmount fspick mount_setattr bpf perf_event_open");
    // The driver sets the modes of its device files, and gives up if that fails.
    add(&filter, SCMP_ACT_ERRNO(0), "chmod fchmodat fchmodat2 chown lchown fchownat");
    add(&filter, refuse, "setxattr lsetxattr");
    if (!tracing)
        add(&filter, refuse, "ptrace process_vm_readv process_vm_writev pidfd_getfd");
    return load(&filter, error);
}

bool filter_compiler(bool reading, struct error *error) {
    struct filter filter = {must(seccomp_init(SCMP_ACT_ERRNO(EACCES)))};
    const uint32_t allow = SCMP_ACT_ALLOW;
    add(&filter, allow,
        "brk mmap munmap mremap mprotect madvise futex rseq set_robust_list set_tid_address "
        "read write writev pread64 lseek close fstat poll ppoll recvmsg recvfrom sendmsg sendto "
        "rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall setitimer "
        "getpid getppid gettid getuid geteuid getgid getegid getcwd getrandom getrusage getrlimit "
        "sysinfo uname sched_getaffinity sched_yield clock_gettime clock_nanosleep nanosleep "
        "gettimeofday time times wait4 exit exit_group");
    // glibc falls back to clone(), whose flags a filter can see.
    add(&filter, SCMP_ACT_ERRNO(ENOSYS), "clone3");
    add_if(&filter, allow, "clone", &SCMP_A0(SCMP_CMP_MASKED_EQ, NEW_NAMESPACES, 0));
    add_if(&filter, allow, "socketpair",
           &SCMP_A1(SCMP_CMP_MASKED_EQ, SOCKET_TYPE_MASK, SOCK_STREAM));
    add_if(&filter, allow, "prlimit64", &SCMP_A0(SCMP_CMP_EQ, 0));
    if (!filter.cause)
        filter.cause =
            seccomp_rule_add(filter.context, allow, SCMP_SYS(prctl), 2,
                             SCMP_A0(SCMP_CMP_EQ, PR_SET_PDEATHSIG), SCMP_A1(SCMP_CMP_EQ, SIGKILL));
    if (reading) {
        const uint64_t writing = O_ACCMODE | O_CREAT | O_TRUNC;
        add(&filter, allow, "stat lstat newfstatat statx access faccessat readlink getdents64");
        add_if(&filter, allow, "open", &SCMP_A1(SCMP_CMP_MASKED_EQ, writing, O_RDONLY));
        add_if(&filter, allow, "openat", &SCMP_A2(SCMP_CMP_MASKED_EQ, writing, O_RDONLY));
    }
    return load(&filter, error);
}
