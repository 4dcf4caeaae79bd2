#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <isobit/isobit.hpp>
#include <sstream>
#include <string>
#include <string_view>

namespace isobit::testing_io {

/// Gives each test an empty folder.
class FolderTest : public ::testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = std::filesystem::temp_directory_path() / "isobit-test-XXXXXX";
    ASSERT_NE(::mkdtemp(pattern.data()), nullptr);
    folder = pattern;
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  [[nodiscard]] std::filesystem::path write(std::string_view content, const std::string& name = "input") const {
    std::ofstream(folder / name, std::ios::binary) << content;
    return folder / name;
  }

  static std::string read(const std::filesystem::path& path) {
    std::ostringstream content;
    content << std::ifstream(path, std::ios::binary).rdbuf();
    return content.str();
  }

  std::filesystem::path folder;
};

template <class Action>
void expect_io_error(const Action& action, const std::string& part_of_message) {
  EXPECT_THAT(action, ::testing::ThrowsMessage<IoError>(::testing::HasSubstr(part_of_message)));
}

}  // namespace isobit::testing_io
