#include <array>
#include <stdexcept>

#include "files.hpp"

namespace isobit::testing_io {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;

class Save : public FolderTest {
 protected:
  [[nodiscard]] std::vector<std::string> folder_content() const {
    std::vector<std::string> names;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) names.push_back(entry.path().filename());
    return names;
  }
};

TEST_F(Save, WritesAViewInRowMajorOrderAfterAnAlignedHeader) {
  save(folder / "a.npy", transpose(reshape(arange(1, 7, 1, DType::u8), {2, 3})));
  std::string expected = std::string("\x93NUMPY\1\0\x76\0", 10);
  expected += "{'descr': '|u1', 'fortran_order': False, 'shape': (3, 2), }";
  expected.resize(127, ' ');
  EXPECT_EQ(read(folder / "a.npy"), expected + "\n\1\4\2\5\3\6");
  EXPECT_THAT(folder_content(), ElementsAre("a.npy"));
}

TEST_F(Save, KeepsTheBitsOfNaNs) {
  const std::array<std::uint32_t, 3> bits{0x7f800001, 0xffc12345, 0x80000000};
  save(folder / "a.npy", from_bytes(std::as_bytes(std::span(bits)), {3}, DType::f32));
  std::array<std::uint32_t, 3> loaded{};
  load(folder / "a.npy").to_bytes(std::as_writable_bytes(std::span(loaded)), DType::f32);
  EXPECT_EQ(loaded, bits);
}

TEST_F(Save, LeavesTheOldFileWhenAbandoned) {
  const fs::path path = write("old", "a.npy");
  const auto give_up = [](std::uint64_t, std::uint64_t) { throw std::logic_error("stop"); };
  EXPECT_THROW(save(path, arange(1 << 22), give_up), std::logic_error);
  EXPECT_EQ(read(path), "old");
  EXPECT_THAT(folder_content(), ElementsAre("a.npy"));
}

TEST_F(Save, KeepsPermissions) {
  const fs::path path = write("old", "a.npy");
  const fs::perms mode = fs::perms::owner_read | fs::perms::owner_write | fs::perms::others_read;
  fs::permissions(path, mode);
  save(path, arange(3));
  EXPECT_EQ(fs::status(path).permissions(), mode);
}

TEST_F(Save, WritesThroughLinksWhetherOrNotTheTargetExists) {
  fs::create_directory(folder / "sub");
  fs::create_symlink("../target.npy", folder / "sub/link.npy");
  for (const int size : {2, 3}) {
    save(folder / "sub/link.npy", arange(size));
    EXPECT_TRUE(fs::is_symlink(folder / "sub/link.npy"));
    EXPECT_EQ(load(folder / "target.npy").size(), size);
  }
}

TEST_F(Save, NamesTheCauseOfAFailure) {
  expect_io_error([&] { save(folder / "absent/a.npy", arange(3)); }, "a.npy: cannot write: No such file");
  expect_io_error([&] { save(folder, arange(3)); }, "Is a directory");
  expect_io_error([&] { save("", arange(3)); }, "No such file");
  expect_io_error([&] { save("/dev/full", arange(3)); }, "No space left");
  expect_io_error([&] { save(folder / "a.npy", arange(std::int64_t{1} << 58)); }, "free");
  EXPECT_THAT(folder_content(), ElementsAre());

  fs::create_symlink("loop", folder / "loop");
  expect_io_error([&] { save(folder / "loop", arange(3)); }, "symbolic links");
}

}  // namespace
}  // namespace isobit::testing_io
