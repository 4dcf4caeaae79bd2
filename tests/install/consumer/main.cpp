// Prints results that -ffast-math would change if any of the library's arithmetic were compiled or run under it.

#include <bit>
#include <cstdio>
#include <isobit/isobit.hpp>

namespace ib = isobit;

void print_verification();

namespace {

void print_bits(const char* name, const ib::Array& value) {
  std::printf("%s %08x\n", name, std::bit_cast<unsigned>(value.item<float>()));
}

ib::Array from_bits(const std::vector<unsigned>& bits) {
  return ib::from_bytes(std::as_bytes(std::span(bits)), {std::ssize(bits)}, ib::DType::f32, ib::Device::cpu());
}

bool flushes_subnormals() {
  const volatile float smallest_normal = 0x1p-126F;
  return std::bit_cast<unsigned>(smallest_normal / 2) == 0;
}

}  // namespace

int main() {
  print_bits("subnormal", from_bits({0x00800000}) / 2);
  print_bits("log_of_subnormal", ib::log(from_bits({1})));
  // 1, 2^-24 and 2^-80.
  print_bits("sum", ib::sum(from_bits({0x3f800000, 0x33800000, 0x17800000})));
  const ib::Array a = from_bits({0x3f800400});
  print_bits("unfused", a * a - from_bits({0x3f800800}));
  print_bits("nan", from_bits({0x7f800000}) * 0);
  print_verification();
  std::printf("flushes_subnormals %d\n", flushes_subnormals() ? 1 : 0);
}
