#include "isobit/array_file.hpp"

#include "distributed/same_bits.hpp"
#include "io/files.hpp"

namespace isobit::test {
namespace {

using ArrayFiles = testing_io::FolderTest;

TEST_F(ArrayFiles, BlocksAreSlices) {
  const Array whole = reshape(arange(4 * 5 * 6, DType::i16, Device::cpu()), {4, 5, 6});
  save(folder / "a.npy", whole);
  const ArrayFile file(folder / "a.npy");
  EXPECT_EQ(file.shape(), whole.shape());
  for (const auto& [start, shape] : std::vector<std::pair<Shape, Shape>>{{{0, 0, 0}, {4, 5, 6}},
                                                                         {{1, 0, 0}, {2, 5, 6}},
                                                                         {{1, 2, 0}, {3, 2, 6}},
                                                                         {{2, 0, 1}, {2, 5, 4}},
                                                                         {{4, 1, 1}, {0, 1, 1}}}) {
    std::vector<Index> ranges;
    ranges.reserve(3);
    for (std::size_t axis = 0; axis < 3; ++axis) ranges.emplace_back(Slice{start[axis], start[axis] + shape[axis]});
    EXPECT_SAME(file.read(start, shape, Device::cpu()), slice(whole, ranges));
  }
  EXPECT_ERROR(file.read({0, 0, 1}, {1, 1, 6}), IndexError, "does not lie within shape (4, 5, 6)");
  EXPECT_ERROR(file.read({0}, {1}), IndexError, "does not lie within");

  std::filesystem::resize_file(folder / "a.npy", 200);
  EXPECT_ERROR(file.read({3, 0, 0}, {1, 1, 1}, Device::cpu()), IoError, "a.npy: the file was truncated");
  EXPECT_ERROR(ArrayFile(folder / "a.npy"), IoError, "truncated");
}

}  // namespace
}  // namespace isobit::test
