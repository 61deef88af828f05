// Preloaded into cuda-gdbserver, it makes the server's second thread late in blocking SIGCHLD, as a busy machine does.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

// The debugged program must not inherit this library.
__attribute__((constructor)) static void forget_preload(void) { unsetenv("LD_PRELOAD"); }

int sigprocmask(int how, const sigset_t *signals, sigset_t *previous) {
    int (*real)(int, const sigset_t *, sigset_t *) = dlsym(RTLD_NEXT, "sigprocmask");
    if (gettid() != getpid()) usleep(50000);
    return real(how, signals, previous);
}

// The first thread has blocked SIGCHLD when it calls this, so a halt's signal that comes now goes to the second.
int sigsuspend(const sigset_t *signals) {
    int (*real)(const sigset_t *) = dlsym(RTLD_NEXT, "sigsuspend");
    usleep(5000);
    return real(signals);
}
