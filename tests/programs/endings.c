// Programs that are hard to end well. Usage: endings daemon|handler|stubborn|signals|sigwait|idle
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

volatile sig_atomic_t caught;
void note(int number) { caught = number; }
int slow(void) { return sleep(4); }

int main(int count, char **words) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (!strcmp(words[1], "daemon")) {
        if (fork()) return usleep(500000);
        if (daemon(1, 1)) return 1;
        printf("daemon %d\n", getpid());
        return sleep(60);
    }
    if (!strcmp(words[1], "signals")) {
        int numbers[] = {SIGINT, SIGXCPU, SIGTRAP, SIGTSTP, SIGRTMIN + 3}, handled = 0;
        for (int i = 0; i < 5; i++) {
            signal(numbers[i], note);
            raise(numbers[i]);
            handled += caught == numbers[i];
        }
        return handled;
    }
    if (!strcmp(words[1], "sigwait")) {
        sigset_t awaited;
        sigemptyset(&awaited);
        sigaddset(&awaited, SIGTERM);
        sigprocmask(SIG_BLOCK, &awaited, NULL);
        puts("ready");
        return sigtimedwait(&awaited, NULL, &(struct timespec){.tv_sec = 60});
    }
    if (strcmp(words[1], "idle")) signal(SIGTERM, note);
    puts("ready");
    for (int round = 0; round < 6000 && (!caught || !strcmp(words[1], "stubborn")); round++)
        usleep(10000);  // mark: wait
    puts("cleaned up");  // mark: end
    return 7;
}
