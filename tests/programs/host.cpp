// A host program for run control: host [tour | echo | spin | threads | crash | throw | flood | ask | plugin | guarded]
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

struct Shape {
    virtual ~Shape() = default;
    int sides = 4;
};

class Box : public Shape {
  public:
    double width = 2.5;

  private:
    char label[8] = "crate";
};

int calls = 0;
int squares[100000];

int square(int n) {
    calls++;  // mark: square
    return n * n;
}

int tour() {
    std::vector<int> numbers = {3, 1, 4, 1, 5};
    std::map<int, std::string> names = {{1, "one"}, {2, "two"}};
    std::string greeting = "hello";
    Box box, *pointer = &box;
    int total = 0, &alias = total, *first = numbers.data();
    for (int k = 0; k < 100000; k++) squares[k] = k;
    for (int i = 0; i < 10; i++) {
        // mark: comment
        total += square(i);  // mark: loop
    }
    printf("total=%d\n", total);  // mark: print
    return total == 285 ? 10 : 11;
}
// mark: between

void work(int id) {
    for (int round = 0; round < 3000; round++) {
        usleep(10000);  // mark: work
    }
}

int main(int argc, char **argv, char **envp) {
    std::string mode = argc > 1 ? argv[1] : "tour";  // mark: main
    setvbuf(stdout, nullptr, _IOLBF, 0);
    if (mode == "echo") {
        for (int i = 2; i < argc; i++) printf("arg %s%c", argv[i], 0);
        for (char **entry = envp; *entry; entry++) printf("env %s%c", *entry, 0);
        printf("cwd %s%c", get_current_dir_name(), 0);
    } else if (mode == "spin" || mode == "guarded") {
        sigset_t signals;
        sigemptyset(&signals), sigaddset(&signals, SIGINT);
        if (mode == "guarded") sigprocmask(SIG_BLOCK, &signals, nullptr);
        puts("spinning");
        work(0);
    } else if (mode == "threads") {
        std::thread one(work, 1), two(work, 2);
        one.join(), two.join();
    } else if (mode == "crash") {
        *(volatile int *)nullptr = 1;  // mark: crash
    } else if (mode == "throw") {
        try {
            throw std::runtime_error("no");  // mark: throw
        } catch (...) {
        }
    } else if (mode == "flood") {
        std::string line = std::string(1022, 'x') + "\xff\n";
        for (long i = 0; i < atol(argv[2]); i++) fwrite(line.data(), 1, line.size(), stdout);
        printf("100000001^done\n*stopped,reason=\"exited\"\n");
    } else if (mode == "ask") {
        int answer = 0;
        return scanf("%d", &answer) == 1 ? answer : 99;
    } else if (mode == "plugin") {
        return ((int (*)(int))dlsym(dlopen(argv[2], RTLD_NOW), "triple"))(4);
    } else {
        return tour();
    }
}
