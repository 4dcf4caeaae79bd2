#include <cstdio>

extern "C" int sample_greet() { return std::puts("General configuration\n  opens libsample-driver.so.1\n"); }
