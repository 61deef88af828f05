// Numbers of several kinds in a host frame, and a stand-in for one of the driver's loaders.
#include <cmath>
#include <cstdio>
#include <cstring>

// The toolkit's 16-bit floats look like this on the host.
struct __half { unsigned short __x; };
struct __nv_bfloat16 { unsigned short __x; };

struct Pair { int a, b; };
int abs(Pair pair) { return pair.a + pair.b; }

extern "C" int cuModuleLoadData(void *, const char *image) { return strlen(image); }

int main() {
    __half halves[] = {{0xBE00}, {0x0001}, {0xFC00}, {0x7E00}};
    __nv_bfloat16 bfloats[] = {{0xC2F7}, {0x7F80}, {0xFFC1}};
    double values[] = {-2.5, INFINITY, NAN, -0.0};
    Pair pair = {1, 2};
    int sum = 0;
    for (int i = 0; i < 4; i++)
        sum += i;  // mark: loop
    for (int i = 0; i < 3; i++) printf("loaded %d bytes\n", cuModuleLoadData(nullptr, ".version 8.0 .target sm_90"));
    return abs(pair) + sum + halves[0].__x + bfloats[0].__x + values[0] == 0;
}
