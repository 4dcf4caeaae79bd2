#include <zlib.h>

#include <random>

#include "files.hpp"

namespace isobit::testing_io {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;

std::string little_endian(std::uint64_t value, std::size_t width) {
  return {reinterpret_cast<const char*>(&value), width};
}

std::string npy(const std::string& dictionary, const std::string& payload = "", char version = 1) {
  return "\x93NUMPY"s + version + '\0' + little_endian(dictionary.size() + 1, version == 1 ? 2 : 4) + dictionary +
         '\n' + payload;
}

std::string header(const std::string& descr, const std::string& shape, const std::string& fortran_order = "False") {
  return "{'descr': '" + descr + "', 'fortran_order': " + fortran_order + ", 'shape': " + shape + ", }";
}

std::string three_bytes() { return npy(header("|u1", "(3,)"), "\1\2\3"); }

/// An archive of the one member "x.npy", with its sizes in zip64 fields.
std::string npz(const std::string& content, bool deflated, std::uint64_t claimed_size) {
  const auto* bytes = reinterpret_cast<const Bytef*>(content.data());
  std::string stored = content;
  if (deflated) {
    uLongf size = compressBound(content.size());
    stored.resize(size);
    compress(reinterpret_cast<Bytef*>(stored.data()), &size, bytes, content.size());
    stored = stored.substr(2, size - 6);  // Without zlib's own header and checksum.
  }
  const auto zeros = [](std::size_t count) { return std::string(count, '\0'); };
  const std::string common = little_endian(45, 4) + little_endian(deflated ? 8 : 0, 6) +
                             little_endian(crc32_z(0, bytes, content.size()), 4) + little_endian(~0ULL, 8) +
                             little_endian(5, 2) + little_endian(20, 2);
  const std::string name_and_sizes =
      "x.npy\1\0\20\0"s + little_endian(claimed_size, 8) + little_endian(stored.size(), 8);
  const std::string member = "PK\3\4" + common + name_and_sizes + stored;
  const std::string directory = "PK\1\2" + zeros(2) + common + zeros(14) + name_and_sizes;
  const std::string zip64_end = "PK\6\6" + little_endian(44, 8) + zeros(12) + little_endian(1, 8) +
                                little_endian(1, 8) + little_endian(directory.size(), 8) +
                                little_endian(member.size(), 8);
  const std::string locator =
      "PK\6\7" + zeros(4) + little_endian(member.size() + directory.size(), 8) + little_endian(1, 4);
  return member + directory + zip64_end + locator + "PK\5\6" + zeros(4) + std::string(12, '\xff') + zeros(2);
}

std::string npz(const std::string& content, bool deflated) { return npz(content, deflated, content.size()); }

class Load : public FolderTest {
 protected:
  void expect_refused(const std::string& content, const std::string& reason) {
    expect_io_error([&] { load(write(content)); }, reason);
  }
};

TEST_F(Load, SwapsBigEndianBytes) {
  const Array array = load(write(npy(header(">f4", "(3,)"), "\x3f\xc0\0\0\xc0\0\0\0\x40\x50\0\0"s)));
  EXPECT_THAT(array.to_vector<float>(), ElementsAre(1.5F, -2.0F, 3.25F));
}

TEST_F(Load, HonoursFortranOrder) {
  const Array array = load(write(npy(header("|u1", "(2, 3)", "True"), "\1\4\2\5\3\6")));
  EXPECT_THAT(array.shape(), ElementsAre(2, 3));
  EXPECT_THAT(array.to_vector<std::uint8_t>(), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(Load, ReadsEightByteFloatsAsFloat64InEveryFormat) {
  const std::string payload = little_endian(0x3ff0000000000000, 8) + little_endian(0x4000000000000000, 8);
  for (const char version : {'\1', '\2', '\3'}) {
    EXPECT_THAT(load(write(npy(header("<f8", "(2,)"), payload, version))).to_vector<double>(), ElementsAre(1.0, 2.0));
  }
}

TEST_F(Load, AcceptsOtherWritersSpellings) {
  for (const std::string& dictionary :
       {header("|u1", "(3L,)"), header("<u1", "( 3 )"), R"({"shape":(3,),"fortran_order":False,"descr":"u1"})"s,
        "{u'descr': u'=u1',\n u'fortran_order': True, u'shape': (3,)}  "s}) {
    EXPECT_THAT(load(write(npy(dictionary, "\1\2\3"))).to_vector<std::uint8_t>(), ElementsAre(1, 2, 3)) << dictionary;
  }
}

TEST_F(Load, TurnsAnyNonzeroByteIntoTrue) {
  EXPECT_EQ(sum(load(write(npy(header("|b1", "(3,)"), "\0\2\xff"s)))).item<std::int64_t>(), 2);
}

TEST_F(Load, RefusesAShapeWhoseCountWraps) {
  expect_refused(npy(header("<f8", "(2,2,5,5581,8681,49477,384773)"), std::string(32, '\0')), "overflows");
  expect_refused(npy(header("<f8", "(18446744073709551620,)"), std::string(32, '\0')), "overflows");
}

TEST_F(Load, AllocatesNothingForSizesThatTheFileCannotHold) {
  const std::uint64_t peak = Device::preferred().counters().peak_bytes_in_use;
  const std::string large = npy(header("<f8", "(100000000,)"));
  expect_refused("\x93NUMPY\2\0\xff\xff\xff\xff"s, "claims 4294967295 bytes");
  expect_refused(large, "needs 800000000 bytes");
  expect_refused(npz(large, true, 900000000), "cannot expand");
  expect_refused(npz(large, false, 900000000), "cannot expand");
  EXPECT_EQ(Device::preferred().counters().peak_bytes_in_use, peak);
}

TEST_F(Load, NamesWhatIsWrongWithAHeader) {
  expect_refused(npy(header("<f8", "(np.int64(1),)")), "a plain integer in the shape but found 'np.int64(1)");
  expect_refused(npy(header("<f8", "(-1,)")), "negative");
  expect_refused(npy(header("|u1", "(1,1,1,1,1,1,1,1,1)"), "x"), "9 axes");
  expect_refused(npy(header("<f8", "()", "0")), "True or False");
  expect_refused(npy(header("<i3", "()")), "'<i3' is unknown");
  expect_refused(npy("{'descr': '<f8', 'shape': ()}"), "lacks 'fortran_order'");
  expect_refused(npy("{'shape': (), 'shape': (1,)}"), "repeated key 'shape'");
  expect_refused(npy(header("<f8", "()"), "", 4), "format 4.0");
  expect_refused(npy(header("\x1b[2J", "()")), "'\\x1b[2J'");
}

TEST_F(Load, NoticesConvertedLineEndings) {
  std::string content = three_bytes();
  expect_refused(content.insert(content.find('\n'), 1, '\r'), "line endings");
}

TEST_F(Load, NamesTheFileAndTheCause) {
  expect_io_error([&] { load(folder / "absent.npy"); }, "absent.npy: cannot open: No such file");
  expect_io_error([&] { load(folder); }, "Is a directory");
  expect_io_error([&] { load("/dev/zero"); }, "not a .npy or .npz file");
  expect_io_error([&] { list_members(write(three_bytes())); }, "has no members");
  expect_refused("", "empty");
}

TEST_F(Load, ReadsZip64Members) {
  for (const bool deflated : {false, true}) {
    const std::filesystem::path path = write(npz(three_bytes(), deflated));
    EXPECT_THAT(list_members(path), ElementsAre("x"));
    for (const Array& array : {load(path), load_member(path, "x"), load_member(path, "x.npy")}) {
      EXPECT_THAT(array.to_vector<std::uint8_t>(), ElementsAre(1, 2, 3));
    }
    expect_io_error([&] { load_member(path, "y"); }, "no member 'y': the archive holds 'x'");
  }
}

TEST_F(Load, ChecksAMembersChecksum) {
  std::string content = npz(three_bytes(), false);
  content[content.find("\n\1\2\3") + 1] = '\7';
  expect_refused(content, "CRC-32");
}

TEST_F(Load, RefusesEveryTruncation) {
  for (const std::string& content : {three_bytes(), npz(three_bytes(), true)}) {
    for (std::size_t size = 4; size < content.size(); ++size) expect_refused(content.substr(0, size), "truncated");
  }
}

TEST_F(Load, GivesTheOriginalOrAnErrorForADamagedArchive) {
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::string content = npz(three_bytes(), trial % 2 == 0);
    for (int change = 0; change <= trial % 3; ++change)
      content[random() % content.size()] = static_cast<char>(random());
    try {
      ASSERT_THAT(load(write(content)).to_vector<std::uint8_t>(), ElementsAre(1, 2, 3)) << "trial " << trial;
    } catch (const IoError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

TEST_F(Load, ReportsProgressUpToTheTotal) {
  constexpr std::uint64_t size = 5'000'000;
  std::vector<std::uint64_t> steps;
  const std::string content = npz(npy(header("|u1", "(5000000,)"), std::string(size, '\1')), true);
  const Array array = load(write(content), Device::preferred(), [&](std::uint64_t done, std::uint64_t total) {
    EXPECT_EQ(total, size);
    steps.push_back(done);
  });
  EXPECT_EQ(sum(array).item<std::uint64_t>(), size);
  ASSERT_GT(steps.size(), 1U);
  EXPECT_EQ(steps.back(), size);
}

}  // namespace
}  // namespace isobit::testing_io
