// The main thread calls a function over and over, while another thread passes a line of its own.
#include <thread>

volatile long turns;

int twice(int value) {
    return 2 * value;  // mark: body
}

int main() {
    std::thread([] {
        while (turns < 4'000'000'000)
            turns = turns + 1;  // mark: other
    }).detach();
    int sum = 0;
    for (int i = 0; i < 100; ++i)
        sum += twice(i);  // mark: call
    return sum == 0;
}
