// Makes the same nested calls round after round, so that any step can be compared between two runs.
#include <stdio.h>
#include <unistd.h>

int round_number, calls;

int inner(int value) {
    int result = value + 1;
    calls++;  // mark: inner
    return result;
}

int twice(int value) {
    return 2 * value;  // mark: twice
}

int outer(int value) {
    int sum = inner(value);  // mark: first call
    usleep(500);  // mark: sleep
    for (int k = 0; k < 2; k++) {
        sum += twice(inner(k));  // mark: in loop
    }
    return sum;  // mark: return
}

void never(void) {
    puts("never");  // mark: never
}

int main(void) {
    int total = 0;
    for (round_number = 0; round_number < 100000; round_number++) {
        total = outer(round_number);  // mark: round
        total += outer(1);  // mark: second round
        if (total < 0) never();  // mark: check
    }
    return 0;
}
