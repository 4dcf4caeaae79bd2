// Everything but the elementwise functions. A check is one line; docs/architecture.md says how to record it.

#include "isobit/isobit.hpp"
#include "verify/checks.hpp"
#include "verify/inputs.hpp"

namespace isobit::checks {
namespace {

using Checks = std::vector<Check>;

constexpr std::int64_t length = input_length;
/// Long enough for one output to be split among groups, or threads.
constexpr std::int64_t long_length = 300007;
constexpr std::uint64_t seed = 0x0123456789abcdef;

Checks creation(const Device& device) {
  return computed_together({
      {"zeros/int16", zeros({length}, DType::i16, device)},
      {"ones/float16", ones({length}, DType::f16, device)},
      {"full/float32", full({length}, 0.1, DType::f32, device)},
      {"arange/int64", arange(-7, 3 * length - 7, 3, DType::i64, device)},
      {"arange/float32", arange(0.3, 0.1 * length + 0.25, 0.1, DType::f32, device)},
      {"linspace/int64", linspace(-7, 1700000000123456789, length, true, DType::i64, device)},
      {"linspace_far_apart/float32", linspace(-1e-30, 7.3, length, true, DType::f32, device)},
  });
}

Checks creation_f64(const Device& device) {
  return computed_together({
      {"arange/float64", arange(0.3, 0.1 * length + 0.25, 0.1, DType::f64, device)},
      {"linspace/float64", linspace(-1.1, 7.3, length, true, DType::f64, device)},
      {"linspace_far_apart/float64", linspace(1e-300, -7.3, length, true, DType::f64, device)},
      {"linspace/float32", linspace(1e-3, 1e9, length, false, DType::f32, device)},
  });
}

Checks views(const Device& device) {
  const Array a = moderate_values(device, DType::f32, {12, 20});
  return computed_together({
      {"slice/float32", slice(a, {Slice{.step = -1}, Slice{.start = 1, .stop = 13}})},
      {"transpose/float32", transpose(slice(a, {Ellipsis{}, Slice{.stop = 12}}))},
      {"reshape/float32", slice(reshape(a, {20, 12}), {Slice{.start = 8}})},
      {"broadcast_to/float32", broadcast_to(slice(a, {Slice{}, 3, NewAxis{}}), {12, 12})},
  });
}

Checks reductions(const Device& device) {
  const Array a = hard_rows(device, DType::f32);
  const Array weights = moderate_values(device, DType::f32, a.shape());
  const Array vector = moderate_values(device, DType::f32, {long_length}, -60, 60);
  const Array flags = reshape(slice(operand(device, DType::boolean, 0), {Slice{.start = 1}}), {-1, 3});
  return {
      {"sum/float32_rows", sum(a, 1)},
      {"sum/float32_columns", sum(reshape(weights, {length, 8}), 0)},
      {"sum/float32_long", sum(vector)},
      {"sum/int32", sum(operand(device, DType::i32, 0))},
      {"sum/bfloat16_rows", sum(hard_rows(device, DType::bf16), 1)},
      {"mean/float32_rows", mean(a, 1)},
      {"vecdot/float32", vecdot(a, weights)},
      {"min/float32", min(a, 1)},
      {"max/float32", max(a, 1)},
      {"argmin/float32", argmin(a, 1)},
      {"argmax/float32", argmax(a, 1)},
      {"any/bool", any(flags, 1)},
      {"all/bool", all(flags, 1)},
      {"prod/float32", prod(moderate_values(device, DType::f32, {37, 50}, -1, 0), 0)},
      {"prod/int64", prod(index_values(device, {50, 37}, 1, 99), 1)},
  };
}

Checks reductions_f64(const Device& device) {
  const Array a = hard_rows(device, DType::f64);
  return {
      {"sum/float64_rows", sum(a, 1)},
      {"mean/int64", mean(operand(device, DType::i64, 0))},
      {"dot/float64", dot(slice(a, {0}), slice(a, {3}))},
      {"prod/float64", prod(moderate_values(device, DType::f64, {length}, -1, 0))},
  };
}

Checks statistics(const Device& device) {
  const Array a = hard_rows(device, DType::f32);
  return {
      {"var/float32", var(a, 1)},         {"std/float32", stddev(a, 1, 1)},       {"norm/float32", norm(a, 1)},
      {"nansum/float32", nansum(a, 1)},   {"nanmean/float32", nanmean(a, 1)},     {"nanvar/float32", nanvar(a, 1, 1)},
      {"nanstd/float32", nanstd(a, 1)},   {"nanmin/float32", nanmin(a, 1)},       {"nanmax/float32", nanmax(a, 1)},
      {"softmax/float32", softmax(a, 1)}, {"logsumexp/float32", logsumexp(a, 1)},
  };
}

Checks statistics_f64(const Device& device) { return {{"var/float64", var(hard_rows(device, DType::f64), 1)}}; }

Checks scans(const Device& device) {
  const Array a = hard_rows(device, DType::f32);
  const Array values = moderate_values(device, DType::f32, {length}, -60, 60);
  return {
      {"cumsum/float32", cumsum(a, 1)},
      {"scatter_add/float32", scatter_add(values, index_values(device, {length}, -37, 37), 37)},
      {"histogram/float32", histogram(values, from_host(std::vector<float>{-1e9F, -1, 0, 0.5F, 1e9F}, device)).counts},
  };
}

Checks float_draws(const Device& device, DType dtype) {
  const Key key = Key(seed).child(1);
  return {
      {check_name("uniform", dtype), uniform(key, {length}, dtype, {-1, 3}, device)},
      {check_name("normal", dtype), normal(key, {length}, dtype, {0.5, 3}, device)},
      {check_name("exponential", dtype), exponential(key, {length}, dtype, 0.7, device)},
  };
}

Checks draws(const Device& device) {
  const Key key(seed);
  Checks checks = float_draws(device, DType::f32);
  checks.insert(checks.end(),
                {
                    {"uniform/float16", uniform(key, {length}, DType::f16, {}, device)},
                    {"random_bits/uint32", random_bits(key, {length}, DType::u32, device)},
                    {"random_bits/uint64", random_bits(key, {length}, DType::u64, device)},
                    // These ranges reject about a quarter of the words.
                    {"integers/uint32", integers(key, {length}, 0, 3LL << 30, DType::u32, device)},
                    {"integers/int64", integers(key, {length}, -(3LL << 61), 3LL << 61, DType::i64, device)},
                    {"bernoulli/bool", bernoulli(key, {length}, 0.3, device)},
                });
  checks = computed_together(checks);
  checks.push_back({"permutation/int64", permutation(key, length, device)});
  return checks;
}

Checks draws_f64(const Device& device) { return computed_together(float_draws(device, DType::f64)); }

Checks rearranging(const Device& device) {
  const Array a = hard_rows(device, DType::f32);
  const Array bytes = operand(device, DType::i8, 0);
  const Array halves = operand(device, DType::f16, 0);
  const Array indices = index_values(device, {length}, -length, length);
  return {
      {"take/float32", take(a, indices, 1)},
      {"take/int8", take(bytes, indices)},
      {"put/float16", put(halves, indices, operand(device, DType::f16, 1))},
      {"put_slice/float32", put_slice(a, {Slice{.step = -3}, Slice{.start = 2}}, slice(a, {6, Slice{.stop = -2}}))},
      {"concatenate/float32", concatenate({a, slice(a, {Slice{.step = -1}, Slice{.step = 5}})}, 1)},
      {"stack/int8", stack({bytes, operand(device, DType::i8, 1)}, -1)},
      {"roll/int64", roll(indices, -77)},
      {"pad/constant", pad(a, {{1, 2}}, PadMode::constant, 0.1)},
      {"pad/edge", pad(a, {{3, 20}}, PadMode::edge)},
      {"pad/reflect", pad(a, {{3, 20}}, PadMode::reflect)},
      {"pad/symmetric", pad(a, {{3, 20}}, PadMode::symmetric)},
      {"pad/wrap", pad(a, {{3, 20}}, PadMode::wrap)},
  };
}

Checks sorting(const Device& device) {
  const Array a = hard_rows(device, DType::f32);
  return {
      {"sort/float32_rows", sort(a)},
      {"sort/float32_columns", sort(a, 0)},
      {"sort/float16", sort(operand(device, DType::f16, 0))},
      {"sort/int8", sort(operand(device, DType::i8, 0))},
      {"argsort/float32", argsort(a)},
      {"argsort/int64_long", argsort(index_values(device, {long_length}, -1000, 1000))},
      {"median/float32", median(a, 0)},
  };
}

}  // namespace

std::vector<Batch> array_batches() {
  return {
      {"creation", false, creation},
      {"creation", true, creation_f64},
      {"views", false, views},
      {"reductions", false, reductions},
      {"reductions", true, reductions_f64},
      {"statistics", false, statistics},
      {"statistics", true, statistics_f64},
      {"scans", false, scans},
      {"random", false, draws},
      {"random", true, draws_f64},
      {"rearranging", false, rearranging},
      {"sorting", false, sorting},
  };
}

}  // namespace isobit::checks
