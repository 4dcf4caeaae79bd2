#include <gtest/gtest.h>

#include <isobit/isobit.hpp>
#include <set>

namespace isobit {
namespace {

// From the reference xxHash on the documented bytes.
TEST(Digest, NeverChanges) {
  EXPECT_EQ(digest(reshape(arange(6, DType::f32), {2, 3})), "0145a54256da7bcff26e894953c8c837");
  EXPECT_EQ(digest(full({}, true)), "14e0fb15dd0f647b6771d89ef565c79a");
}

TEST(Digest, TellsTypeShapeAndSignApart) {
  const std::vector<Array> arrays{zeros({2}, DType::i32),  zeros({2}, DType::f32), zeros({1, 2}, DType::f32),
                                  -zeros({2}, DType::f32), zeros({0}, DType::f32), zeros({0, 2}, DType::f32)};
  std::set<std::string> digests;
  for (const Array& array : arrays) digests.insert(digest(array));
  EXPECT_EQ(digests.size(), arrays.size());
}

TEST(Digest, IgnoresLayout) {
  const Array view = transpose(eval(reshape(arange(3'000'000), {1000, 3000})));
  EXPECT_EQ(digest(view), digest(from_host(view.to_vector<std::int64_t>(), view.shape())));
}

}  // namespace
}  // namespace isobit
