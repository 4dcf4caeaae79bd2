// A second user of the headers, so that the linker finds any definition in them that is not inline.

#include <cstdio>
#include <isobit/isobit.hpp>

void print_verification() {
  int passed = 0;
  int failed = 0;
  for (const isobit::CheckResult& check : isobit::verify(isobit::Device::cpu())) {
    ++(check.passed() ? passed : failed);
    if (!check.passed()) std::fprintf(stderr, "%s differs\n", check.name.c_str());
  }
  std::printf("passed %d\nfailed %d\n", passed, failed);
}
