// Values that cuda-gdb, left to itself, shows wrongly or only in part.
#include <cstdint>
#include <cstring>
#include <string>
#include <sys/mman.h>
#include <ucontext.h>
#include <vector>

struct Bits { unsigned low : 3, high : 5; char next; };
struct Flags : Bits { int own = 0; } flags;
struct { struct { unsigned x : 2; } named; union { struct { unsigned y : 3, x : 5; }; unsigned all; }; } nested;
struct __attribute__((packed)) Packed { char a[3]; int before : 5, across : 9; } packed;
struct Counter { int n = 0; int operator*() { return n++; } } counter;
typedef char Name[16];
struct Record { std::string name; uint8_t raw[2]; };

int leaf() {
    int own = 1;
    own = 2;  // mark: leaf
    return own;
}

int other() {
    int unrelated = 100;
    unrelated = 200;
    return unrelated;
}

ucontext_t home, away;
int *lent;
char away_stack[65536];

int lender() {
    int own = 1;
    lent = &own;  // mark: lender
    getcontext(&away);
    away.uc_stack = {away_stack, 0, sizeof away_stack};
    away.uc_link = &home;
    makecontext(&away, [] { *lent = 42; }, 0);
    swapcontext(&home, &away);
    return own;
}

int main() {
    char *page = (char *)mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(page + 4096, 4096);
    memset(page, 1, 4096);
    char *edge = page + 4096, buffer[300] = "h\xc3\xa9llo, world", ragged[3] = {'a', 'b', '\xc8'};
    int *last = (int *)edge - 2, counts[300] = {7};
    std::string holed("ab\0cd", 5), lengthy(1000, 'x');
    std::vector<uint8_t> pixels{10, 20, 30, 200}, padded{5, 0};
    std::vector<std::vector<double>> grid{{1.5}, {2, 3}};
    Record record{holed, {1, 200}};
    float ratio = 1;
    Name name = "hello";
    const char *text = lengthy.c_str();
    struct Local { unsigned x : 3, y : 5; } local{};
    flags.high = 4;  // mark: ready
    local.x = 1, nested.y = 1, nested.named.x = 1, packed.before = -1;
    local.y = 3, nested.x = 3, packed.across = -3;  // mark: across
    flags.next = 1;
    flags.low = 3;  // mark: low
    leaf();
    other();
    leaf();
    lender();
    counter.n += *counter;
    return 0;
}
