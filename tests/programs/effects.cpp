// Every function here counts its calls, so that a test can see how often a watch has run one.
#include <memory>
#include <thread>
#include <tuple>
#include <unistd.h>

int calls = 0;

struct Point { int x, y; unsigned flag : 3; };

struct Table {
    Point rows[4] = {{0, 1, 1}, {10, 11, 2}, {20, 21, 3}, {30, 31, 4}};
    using reference = Point&;
    reference operator[](int index) { ++calls; return rows[index]; }
    Point* operator->() { ++calls; return &rows[2]; }
    int operator+(int more) { return ++calls + more; }
    bool operator!() { return ++calls == 3; }
};

template <typename T> Point make() { ++calls; return {T(calls), 7, 0}; }
int triple(int value) { ++calls; return 3 * value; }
struct Row { int id; int cells[3]; };
Row row() { ++calls; return {7, {1, 2, 3}}; }
int in_a_thread() { std::thread([] { ++calls; }).join(); return 3; }
int slowly() { usleep(700'000); return ++calls; }
int crash() { return *(volatile int*)nullptr; }
typedef unsigned long address;
int* numbers() { static int all[] = {5, 6, 7}; ++calls; return all; }

int main() {
    Table table;
    int (*fp)(int) = triple;
    std::tuple<int, float> t{4, 2.5f};
    address end = 0;
    int i = 0, *none = nullptr, *cell = &table.rows[1].x;
    int sum = make<int>().x + std::get<0>(t) + table[0].x + table->x + (table + 1) + !table + *numbers() + fp(1);
    calls = 0;
    for (int round = 0; round < 5; ++round)  // mark: ready
        sum += round;  // mark: loop
    return sum == 0 || i || none || end;
}

#ifdef WITH_DEVICE_CODE
// In a program with this section, a host frame may read device memory, and so effects are run step by step.
__attribute__((section(".nv_fatbin"), used)) static char fatbin[16] = {1};
#endif
