#include <numeric>
#include <set>

#include "support/checks.hpp"

namespace isobit::test {
namespace {

class CountedMemory final : public GuestMemory {
 public:
  void* allocate(const Shape& shape, DType dtype) override {
    const std::size_t bytes = std::accumulate(shape.begin(), shape.end(), item_size(dtype), std::multiplies());
    if (bytes > limit) throw std::length_error("the guest has no more");
    void* const data = ::operator new(bytes);
    held.insert(data);
    return data;
  }

  void release(void* data) noexcept override {
    held.erase(data);
    ::operator delete(data);
  }

  std::set<const void*> held;
  std::size_t limit = 1 << 20;
};

TEST(GuestScope, ArraysTakeTheGuestsMemoryAndGiveItBack) {
  const Device cpu = Device::cpu();
  const std::uint64_t pooled = cpu.counters().bytes_in_use;
  CountedMemory memory;
  {
    const GuestScope scope(cpu, memory, std::nullopt);
    const Array lazy = arange(100, DType::i64, cpu) * 2;
    EXPECT_FALSE(GuestScope::find(lazy));
    const Array sums = cumsum(lazy);
    EXPECT_TRUE(memory.held.contains(GuestScope::find(sums).value().data));
    EXPECT_EQ(slice(sums, {-1}).item<std::int64_t>(), 9900);
    EXPECT_EQ(cpu.counters().bytes_in_use, pooled);
    EXPECT_THROW(eval(ones({1 << 20}, DType::f64, cpu)), std::length_error);
  }
  EXPECT_TRUE(memory.held.empty());
  const Array later = eval(arange(100, DType::i64, cpu));
  EXPECT_TRUE(memory.held.empty());
}

TEST(GuestScope, WritesOnlyItsDestination) {
  const Device cpu = Device::cpu();
  CountedMemory memory;
  const GuestScope scope(cpu, memory, std::nullopt);
  struct Place {
    std::int64_t offset;
    std::vector<std::int64_t> strides;
  };
  // Dense in either order, not aligned, and with gaps.
  for (const Place& place : {Place{4, {3, 1}}, Place{0, {1, 2}}, Place{1, {3, 1}}, Place{2, {7, 2}}}) {
    std::vector<float> values(16);
    std::iota(values.begin(), values.end(), 1.0F);
    std::vector<float> expected = values;
    for (int k = 0; k < 6; ++k) expected[place.offset + k / 3 * place.strides[0] + k % 3 * place.strides[1]] *= -2;
    const MemoryView view{&values[place.offset], DType::f32, {2, 3}, place.strides, cpu};
    scope.write(scope.read(view) * -2, view);
    EXPECT_EQ(values, expected);
    EXPECT_THROW(scope.write(zeros({3, 2}, DType::f32, cpu), view), ValueError);
  }
}

}  // namespace
}  // namespace isobit::test
