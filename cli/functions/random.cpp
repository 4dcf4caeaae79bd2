#include "isobit/random.hpp"

#include <fmt/format.h>

#include "functions/registry.hpp"
#include "isobit/error.hpp"

namespace isobit::cli {
namespace {

std::uint64_t unsigned_word(const Arguments& args, std::string_view name) {
  const Number number = args.number(name);
  if (!number.is_integer() || number.whole() < 0 || !number.fits_scalar()) {
    throw ValueError(fmt::format("'{}' must be an integer from 0 to 2**64 - 1", name));
  }
  return static_cast<std::uint64_t>(number.whole());
}

Key key_of(const Arguments& args) { return Key(unsigned_word(args, "key")); }
Value value_of(Key key) { return {Number::integer(key.seed())}; }

DType dtype_or(const Arguments& args, DType otherwise) { return args.optional_dtype("dtype").value_or(otherwise); }

Array call_uniform(const Arguments& args) {
  const Interval range{args.number("low").to_double(), args.number("high").to_double()};
  return uniform(key_of(args), args.shape("shape"), dtype_or(args, DType::f64), range, args.device());
}

Array call_normal(const Arguments& args) {
  const NormalParameters parameters{args.number("loc").to_double(), args.number("scale").to_double()};
  return normal(key_of(args), args.shape("shape"), dtype_or(args, DType::f64), parameters, args.device());
}

Array call_exponential(const Arguments& args) {
  return exponential(key_of(args), args.shape("shape"), dtype_or(args, DType::f64), args.number("scale").to_double(),
                     args.device());
}

/// As in NumPy, a lone bound is the upper one.
Array call_integers(const Arguments& args) {
  const bool from_zero = args.is_none("high");
  const Scalar low = from_zero ? Scalar(0) : args.number("low").to_scalar();
  const Scalar high = args.number(from_zero ? "low" : "high").to_scalar();
  return integers(key_of(args), args.shape("shape"), low, high, dtype_or(args, DType::i64), args.device());
}

Array call_bernoulli(const Arguments& args) {
  return bernoulli(key_of(args), args.shape("shape"), args.number("p").to_double(), args.device());
}

Array call_random_bits(const Arguments& args) {
  return random_bits(key_of(args), args.shape("shape"), dtype_or(args, DType::u32), args.device());
}

Array call_permutation(const Arguments& args) {
  const Array x = args.array("x");
  return x.ndim() == 0 ? permutation(key_of(args), args.integer("x"), args.device()) : permutation(key_of(args), x);
}

}  // namespace

std::vector<Function> random_table() {
  return {
      {"uniform(key, shape, low=0, high=1, *, dtype=None)", call_uniform},
      {"normal(key, shape, loc=0, scale=1, *, dtype=None)", call_normal},
      {"exponential(key, shape, scale=1, *, dtype=None)", call_exponential},
      {"integers(key, shape, low, high=None, *, dtype=None)", call_integers},
      {"bernoulli(key, shape, p=0.5)", call_bernoulli},
      {"random_bits(key, shape, *, dtype=None)", call_random_bits},
      {"permutation(key, x)", call_permutation},
      {"random_key()", [](const Arguments& /*args*/) { return value_of(Key::from_entropy()); }},
      {"child_key(key, index)",
       [](const Arguments& args) { return value_of(key_of(args).child(unsigned_word(args, "index"))); }},
  };
}

}  // namespace isobit::cli
