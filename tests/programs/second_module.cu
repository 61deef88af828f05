#include "two_modules.cuh"

void fill_again(int *out) {
    fill<<<1, 32>>>(out, 2);  // mark: launch
}
