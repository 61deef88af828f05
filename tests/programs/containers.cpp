// The standard library's containers, libraries' small floats, and large arrays, all with known values.
#include <array>
#include <cmath>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace c10 {
struct BFloat16 { unsigned short x; };
struct Half { unsigned short x; };
struct Float8_e4m3fn { unsigned char x; };
struct Float8_e5m2 { unsigned char x; };
}
struct __nv_fp8_e4m3 { unsigned char __x; };
struct Half { float x; };  // This and the next have only the names of libraries' types.
struct Tensor { int rank; };
struct Point { int x, y; };
struct alignas(32) Wide { double value; };
struct Layer { c10::BFloat16 weight; __nv_fp8_e4m3 scale; int count; };

int main() {
    std::map<std::string, int> ages{{"bo", 2}, {"al", 1}}, nobody;
    std::multimap<int, char> repeated{{1, 'a'}, {1, 'b'}};
    std::map<int, Point> many;
    for (int k = 0; k < 300; k++) many[k * 2] = {k, -k};
    std::set<int> primes{7, 2, 5, 3};
    std::unordered_map<int, double> halves{{3, 1.5}};
    std::list<Point> path{{1, 2}, {3, 4}};
    std::list<Wide> aligned{{2.5}};
    std::list<const char *> words{"one"};
    std::optional<Point> some = Point{5, 6}, none;
    auto unique = std::make_unique<Point>(Point{7, 8});
    auto several = std::make_unique<int[]>(4);
    several[2] = 9;
    auto shared = std::make_shared<int>(42);
    std::shared_ptr<Point> empty;
    std::array<std::array<int, 2>, 2> nested{{{1, 2}, {3, 4}}};

    const int count = 20 << 20;
    std::vector<float> ramp(count);
    float *data = ramp.data();
    for (int k = 0; k < count; k++) data[k] = k % 1000;
    data[3000001] = data[count - 1] = NAN;
    data[5] = -INFINITY;
    using Floats = std::vector<float>;
    Floats aliased{1, 2, 3, NAN};
    std::span<float> window(data + 10, 3);
    int64_t big[9] = {INT64_MAX, INT64_MAX - 1}, other[9] = {INT64_MAX - 1, INT64_MAX - 1};
    double huge[9] = {1e308, 1e308, 1e308, 1e308, 1e308, 1e308, 1e308, 1e308, 1e308};
    Point *points = new Point[20000]();
    points[19999] = {1, 2};

    c10::BFloat16 brains[65536];
    c10::Half shorts[65536];
    c10::Float8_e4m3fn e4[256];
    c10::Float8_e5m2 e5[256];
    __nv_fp8_e4m3 own_e4[256];
    for (int k = 0; k < 65536; k++) brains[k].x = shorts[k].x = k;
    for (int k = 0; k < 256; k++) e4[k].x = e5[k].x = own_e4[k].__x = k;
    __nv_fp8_e4m3 largest = own_e4[126];
    Layer layer{brains[0x3fc0], largest, 7};
    Half mine{2.5f};
    Tensor tensor{3};
    return 0;  // mark: end
}
