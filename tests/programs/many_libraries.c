// Loads each library that it is given.
#include <dlfcn.h>

int main(int count, char **words) {
    int loaded = 0;
    for (int i = 1; i < count; i++) loaded += dlopen(words[i], RTLD_NOW) != 0;
    return loaded != count - 1;
}
