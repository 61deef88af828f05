// Arrays to draw: a large image with one NaN, its copy with a wrong tile, and a stack of small planes.
#include <cmath>
#include <cstring>

int main() {
    int rows = 4096, columns = 4096;
    float *image = new float[rows * columns], *expected = new float[rows * columns];
    for (int i = 0; i < rows * columns; i++) expected[i] = std::sin(i / columns * 0.003f) * std::cos(i % columns * 0.002f);
    std::memcpy(image, expected, sizeof(float) * rows * columns);
    for (int i = 0; i < 128 * 256; i++) image[(1024 + i / 256) * columns + 2048 + i % 256] += 0.5f;
    image[3001 * columns + 777] = NAN;
    short planes[3][4][5];
    for (int i = 0; i < 60; i++) (&planes[0][0][0])[i] = i;
    planes[2][0][0] = -7;  // mark: filled
    return planes[0][0][0];
}
