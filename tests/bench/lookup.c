// Times tune_kernel() hits on each given daemon, and a bare connect and round trip to a server that
// does nothing else. They take turns, so that a busy machine affects them alike. lookup.py runs it.
//
//     bench-lookup SAXPY_IMAGE ROUNDS SOCKET...
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <tune.h>
#include <unistd.h>

#include "core/alloc.h"
#include "proto/buffer.h"
#include "proto/clock.h"

#define SIZES 8 // of the problem, each with its own stored result
#define TURN 50 // calls in a row to one server

struct bare_server {
    struct sockaddr_un address;
    socklen_t length;
    pid_t pid;
};

static void require(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "bench-lookup: %s\n", what);
        exit(1);
    }
}

static struct bare_server start_bare_server(const char *beside) {
    struct bare_server server = {{.sun_family = AF_UNIX}, sizeof server.address};
    snprintf(server.address.sun_path, sizeof server.address.sun_path, "%s.bare", beside);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    require(bind(listener, (struct sockaddr *)&server.address, server.length) == 0 &&
                listen(listener, 16) == 0 && (server.pid = fork()) >= 0,
            "cannot start the bare server");
    if (server.pid == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (server.pid == 0) {
        char byte;
        int client = accept(listener, NULL, NULL);
        if (read(client, &byte, 1) != 1 || write(client, &byte, 1) != 1)
            _exit(1);
        close(client);
    }
    close(listener);
    return server;
}

static void bare_round_trip(const struct bare_server *server) {
    char byte = 0;
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    require(connect(fd, (const struct sockaddr *)&server->address, server->length) == 0 &&
                write(fd, &byte, 1) == 1 && read(fd, &byte, 1) == 1,
            "the bare server failed");
    close(fd);
}

static int ask(const struct buffer *image, const char *socket, size_t size) {
    static const struct tune_arg args[] = {
        TUNE_ARG("y", TUNE_F32, TUNE_INOUT, "n"),
        TUNE_ARG("x", TUNE_F32, TUNE_IN, "n"),
        TUNE_ARG("a", TUNE_F32, TUNE_VALUE, "2"),
        TUNE_ARG("n", TUNE_I32, TUNE_VALUE, "n"),
    };
    struct tune_request request = TUNE_REQUEST_INIT;
    request.image = image->data, request.image_size = image->size, request.kernel = "saxpy";
    request.n = 1024 + (int64_t)size, request.args = args, request.arg_count = COUNT_OF(args);
    request.socket = socket;
    struct tune_config config;
    int status = tune_kernel(&request, &config);
    require(status == TUNE_OK, config.message);
    return config.source;
}

// As in an application, the driver is loaded, so that finding the current GPU is timed too.
static void start_driver(void) {
    int (*init)(unsigned);
    *(void **)&init = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuInit");
    require(init && init(0) == 0, "cannot start the driver");
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
    require(argc > 3, "usage: bench-lookup SAXPY_IMAGE ROUNDS SOCKET...");
    struct buffer image = {0};
    struct error error;
    require(buffer_read_file(&image, argv[1], 1 << 30, &error), error.message);
    size_t calls = strtoul(argv[2], NULL, 10) * TURN, servers = (size_t)argc - 2;
    char **sockets = argv + 2; // server 0 is the bare one
    require(calls > 0, "ROUNDS must be above 0");
    struct bare_server bare = start_bare_server(sockets[1]);
    start_driver();
    for (size_t i = SIZES; i < servers * SIZES; i++)
        ask(&image, sockets[i / SIZES], i % SIZES);

    double *times = must_calloc(servers * calls, sizeof *times);
    for (size_t i = 0; i < servers * calls; i++) {
        size_t server = i / TURN % servers, call = i / TURN / servers * TURN + i % TURN;
        double start = clock_now();
        if (server == 0)
            bare_round_trip(&bare);
        else
            require(ask(&image, sockets[server], call % SIZES) == TUNE_FROM_STORE, "not a hit");
        times[server * calls + call] = (clock_now() - start) * 1e6;
    }
    for (size_t server = 0; server < servers; server++) {
        double *own = times + server * calls;
        qsort(own, calls, sizeof *own, compare);
        printf("{\"median_us\": %.2f, \"p99_us\": %.2f}\n", own[calls / 2], own[calls * 99 / 100]);
    }
    kill(bare.pid, SIGKILL);
    waitpid(bare.pid, NULL, 0);
    unlink(bare.address.sun_path);
    free(times);
    buffer_clear(&image);
    return 0;
}
