#include <csignal>
#include <cstring>
#include <map>
#include <string>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

struct Base { int id = 1; virtual ~Base() {} };
struct Other { double w = 1.5; int k = 7; };
struct Derived : Base, Other { int id = 9; int extra = 4; };
struct Point { int x = 1; };
struct Point3 : Point { int z = 2; unsigned flag : 3; };
struct Root { int v = 5; };
struct Left : virtual Root { int l = 6; };
struct Right : virtual Root { int r = 7; };
struct Diamond : Left, Right { int d = 8; };

int twice(int value) {
    return 2 * value;  // mark: twice
}

int main(int argc, char **argv) {
    if (argc > 1 && !strcmp(argv[1], "interrupt")) {
        signal(SIGINT, [](int) { _exit(21); });
        raise(SIGINT);
    } else if (argc > 1 && !strcmp(argv[1], "fork")) {
        if (!fork())
            _exit(0);  // mark: child
        wait(nullptr);
    } else if (argc > 1) {
        raise(SIGSEGV);
    }
    Derived derived;
    Base *pointer = &derived;
    Base &reference = derived;
    Point3 point{};
    Point &plain = point;
    Diamond diamond;
    int n = 1, &alias = n, array[3] = {1, 2, 3}, *first = array;
    std::vector<int> numbers{4, 5, 6};
    std::vector<std::string> words{"one", "two"};
    std::vector<std::vector<int>> rows{{1}, {2, 3}};
    std::vector<bool> flags{true, false};
    std::map<int, int> table{{1, 2}};
    n = twice(n);  // mark: call
    return n - 2;  // mark: end
}
