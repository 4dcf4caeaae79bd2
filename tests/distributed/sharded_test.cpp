#include "isobit/sharded.hpp"

#include "distributed/same_bits.hpp"
#include "isobit/queues.hpp"
#include "support/variants.hpp"

namespace isobit::test {
namespace {

using Lengths = std::vector<std::int64_t>;

/// Every test device, a second handle on each GPU, and the CPU once more.
std::vector<Device> mixed_devices(bool with_slow_compilers) {
  static auto& second_handles = *new std::map<std::string, Device>;
  std::vector<Device> devices;
  for (const std::string& name : device_names()) {
    const Device device = open_for_test(name);
    if (compiles_slowly(device) && !with_slow_compilers) continue;
    devices.push_back(device);
    if (device.name() == "cpu") continue;
    if (!second_handles.contains(name)) second_handles.emplace(name, another_queue(device));
    devices.push_back(second_handles.at(name));
  }
  devices.push_back(Device::cpu());
  return devices;
}

/// The even split, all in the last shard, and a ragged one whose first shard is empty.
std::vector<Lengths> splits(std::int64_t total, std::size_t count) {
  Lengths last(count);
  last.back() = total;
  Lengths ragged(count);
  for (std::size_t k = 1; k < count; ++k) total -= ragged[k] = k + 1 < count ? total / 3 : total;
  return {{}, last, ragged};
}

Array formula(const Array& x, const Array& y) { return exp(-x * x) * y + 1; }

TEST(Sharded, MixedDevicesGiveTheBitsOfOne) {
  const std::vector<Device> devices = mixed_devices(true);
  const Shape shape{std::ssize(devices) * 512};
  const Array noise = normal(Key(1), shape, DType::f32, {}, Device::cpu());
  const Array stored = slice(flavoured_rows<float>(shape[0]), {3});
  const Sharded y = shard(stored, devices);
  const Sharded result = map_shards(formula, shard(noise, devices), y).eval();
  EXPECT_EQ(result.devices(), devices);
  EXPECT_SAME(result.gather(), formula(noise, stored));
  EXPECT_SAME(y.sum(), sum(stored));
  EXPECT_SAME(result.stddev(), stddev(formula(noise, stored)));
  EXPECT_EQ(y.sum().device(), devices[0]);
}

TEST(Sharded, ReductionsDoNotDependOnTheSplit) {
  const std::vector<Device> devices = mixed_devices(false);
  const Array whole = flavoured_rows<double>(131);
  const Array weights = eval(uniform(Key(2), whole.shape(), DType::f64, {}, Device::cpu()));
  for (const int cut : {0, -1}) {
    for (const Lengths& lengths : splits(whole.shape()[-cut], devices.size())) {
      const Sharded x = shard(whole, devices, cut, lengths);
      SCOPED_TRACE(testing::PrintToString(x.lengths()));
      for (const Axes& axes : {Axes(0), Axes(1), Axes(all_axes)}) {
        EXPECT_SAME(x.sum(axes), sum(whole, axes));
        EXPECT_SAME(x.var(axes, 1, true), var(whole, axes, 1, true));
        EXPECT_SAME(x.min(axes), min(whole, axes));
      }
      EXPECT_SAME(x.mean(1, true), mean(whole, 1, true));
      EXPECT_SAME(x.norm(1), norm(whole, 1));
      EXPECT_SAME(x.max(1, true), max(whole, 1, true));
      EXPECT_SAME(x.vecdot(shard(weights, devices, cut, lengths)), vecdot(whole, weights));
      EXPECT_EQ(x.partial_moments(cut).to_bytes(), partial_moments(whole, cut).to_bytes());
    }
  }
}

TEST(Sharded, OperatorsBroadcast) {
  const std::vector<Device> devices = mixed_devices(false);
  const Array whole = eval(integers(Key(3), {5, 12}, -99, 99, DType::i16, Device::cpu()));
  const Array row = eval(arange(12, DType::i16, Device::cpu()));
  const Array layers = eval(reshape(arange(10, DType::f32, Device::cpu()), {2, 5, 1}));
  for (const int cut : {0, 1}) {
    for (const Lengths& lengths : splits(whole.shape()[cut], devices.size())) {
      const Sharded x = shard(whole, devices, cut, lengths);
      EXPECT_SAME((-x * 3 + row % 5 - (2 << (x & 3))).gather(), -whole * 3 + row % 5 - (2 << (whole & 3)));
      EXPECT_SAME((layers / x >= x.mean()).gather(), layers / whole >= mean(whole));
      EXPECT_EQ((layers / x).axis(), cut + 1);
    }
  }
  const Sharded vector = shard(row, devices);
  EXPECT_SAME(vector.dot(vector), dot(row, row));
  EXPECT_SAME((!~vector).gather(), !~row);
}

TEST(Sharded, RandomNumbersAreMadeWhereTheyLie) {
  const std::vector<Device> devices = mixed_devices(false);
  const Array huge = uniform(Key(4), {3, std::int64_t{1} << 50}, DType::f32, {}, Device::cpu());
  const Sharded x = shard(huge, devices, 1);
  std::int64_t start = 0;
  for (const Array& piece : x.shards()) {
    EXPECT_SAME(slice(piece, {Slice{}, Slice{.stop = 9}}), slice(huge, {Slice{}, Slice{start, start + 9}}));
    start += piece.shape()[1];
  }
  EXPECT_EQ(start, huge.shape()[1]);
}

TEST(Sharded, MayHaveNoElements) {
  const Array empty = zeros({0, 2}, DType::f32, Device::cpu());
  const Sharded x = shard(empty, mixed_devices(false));
  EXPECT_SAME((x + 1).gather(), empty);
  EXPECT_SAME(x.sum(0), sum(empty, 0));
  EXPECT_SAME(x.mean(), mean(empty));
  EXPECT_SAME(x.max(1), max(empty, 1));
  EXPECT_ERROR(x.max(0), ValueError, "no elements");
}

TEST(Sharded, MistakesNameTheirCause) {
  const std::vector devices(2, Device::cpu());
  const Array a = ones({4, 4}, DType::f32, Device::cpu());
  const Sharded x = shard(a, devices);
  EXPECT_ERROR(shard(a, {}), ValueError, "at least one device");
  EXPECT_ERROR(shard(a, devices, 2), IndexError, "axis 2");
  EXPECT_ERROR(shard(a, devices, 0, {4}), ValueError, "1 lengths for 2 devices");
  EXPECT_ERROR(shard(a, devices, 0, {5, -1}), ShapeError, "add up to 4");
  EXPECT_ERROR(Sharded({a, a > 0}), ValueError, "shard 1 holds bool");
  EXPECT_ERROR(Sharded({a, reshape(a, {-1})}), ShapeError, "only axis 0 may differ");
  EXPECT_ERROR(x + shard(a, devices, 0, {1, 3}), ValueError, "add: the arrays are cut differently");
  EXPECT_ERROR(x + shard(a, devices, 1), ValueError, "axis 1 of shape (4, 4) as 2 on cpu, 2 on cpu");
  EXPECT_ERROR(x + ones({2, 4}, DType::f32, Device::cpu()), ShapeError, "(4, 4) and (2, 4)");
  EXPECT_ERROR(shard(slice(a, {Slice{.stop = 1}}), devices) + a, ShapeError, "where it is cut");
  EXPECT_ERROR(map_shards([](const Array& piece) { return sum(piece, 1); }, x), ShapeError, "lost its axis");
  EXPECT_ERROR(map_shards([](const Array& piece) { return piece; }, a), ValueError, "must be sharded");
  EXPECT_ERROR(x.partial_sum(1), ValueError, "must include axis 0");
  EXPECT_ERROR(x.dot(x), ShapeError, "two vectors");
}

TEST(Sharded, AFunctionThatDependsOnTheSplitIsRefused) {
  const Device cpu = Device::cpu();
  const Array whole = eval(normal(Key(1), {300, 3}, DType::f64, {}, cpu));
  const Array weights = eval(normal(Key(2), {3, 3}, DType::f64, {}, cpu));
  const auto noise = [&](const Array& v) { return normal(Key(3), v.shape(), DType::f64, {}, cpu); };
  using Function = std::function<Array(const Array&)>;
  const std::vector<Function> dependent{
      [&](const Array& v) { return v + noise(v); },
      [&](const Array& v) { return v + sum(noise(v), 1, true); },
      [&](const Array& v) { return where(bernoulli(Key(4), v.shape(), 1e-9, cpu), 0, v); },
      [&](const Array& v) { return v * reshape(arange(v.shape()[0], DType::f64, cpu), {-1, 1}); },
      [](const Array& v) { return cumsum(v, 0); },
      [](const Array& v) { return v - mean(v, 0); },
      [](const Array& v) { return v / v.size(); },
      [](const Array& v) { return sort(v, 0); },
      [](const Array& v) { return slice(v, {Slice{.step = -1}}); }};
  const std::vector<Function> independent{[&](const Array& v) { return v * arange(3, DType::f64, cpu); },
                                          [&](const Array& v) { return matmul(v, weights); },
                                          [](const Array& v) { return softmax(cumsum(v, 1), 1); }};
  for (const Lengths& lengths : {Lengths{150, 150}, Lengths{299, 1}}) {
    const Sharded x = shard(whole, {cpu, cpu}, 0, lengths);
    for (const Function& f : dependent) EXPECT_ERROR(map_shards(f, x), ValueError, "depend on how axis 0 is split");
    for (const Function& f : independent) EXPECT_SAME(map_shards(f, x).gather(), f(whole));
  }
  for (const Function& f : dependent) EXPECT_SAME(map_shards(f, shard(whole, {cpu})).gather(), f(whole));
}

}  // namespace
}  // namespace isobit::test
