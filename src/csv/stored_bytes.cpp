#include "csv/stored_bytes.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "io/file_error.hpp"
#include "io/input_file.hpp"

namespace isobit::csv {

StoredBytes::StoredBytes(const std::filesystem::path& path)
    : file_(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                        : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY)) {
  struct stat status{};
  if (!file_.is_open() || ::fstat(file_.number(), &status) != 0) throw_errno("cannot open");
  // Files in /proc claim to be empty, and change between passes.
  if (S_ISREG(status.st_mode) && status.st_size > 0) {
    start_ = std::clamp<std::int64_t>(::lseek(file_.number(), 0, SEEK_CUR), 0, status.st_size);
    size_ = static_cast<std::uint64_t>(status.st_size - start_);
  } else {
    pipe_ = std::exchange(file_, open_nameless_file());
  }
}

std::size_t StoredBytes::read(std::span<char> destination) {
  const std::span<std::byte> bytes = std::as_writable_bytes(destination);
  // Stopping at the first size gives every pass the same rows of a log that is still growing.
  const std::size_t stored = std::min<std::uint64_t>(bytes.size(), size_ - position_);
  if (file_.read(bytes.first(stored)) < stored) throw IoError("the file was truncated while being read");
  std::size_t fresh = 0;
  if (stored < bytes.size() && pipe_.is_open()) {
    fresh = pipe_.read(bytes.subspan(stored));
    naming_errors("while copying the pipe to a temporary file", [&] { file_.write(bytes.subspan(stored, fresh)); });
    size_ += fresh;
    if (stored + fresh < bytes.size()) pipe_ = Descriptor();
  }
  position_ += stored + fresh;
  return stored + fresh;
}

void StoredBytes::rewind() {
  if (::lseek(file_.number(), start_, SEEK_SET) < 0) throw_errno("cannot read");
  position_ = 0;
}

bool StoredBytes::starts_with(std::string_view bytes) {
  std::string start(bytes.size(), '\0');
  start.resize(read(start));
  rewind();
  return start == bytes;
}

Descriptor StoredBytes::into_file() && {
  for (std::string piece(std::size_t{1} << 16, '\0'); pipe_.is_open();) read(piece);
  rewind();
  return std::move(file_);
}

Input::Input(const std::filesystem::path& given)
    : name(given == "-" ? "standard input" : given.native()),
      bytes(naming_errors(name, [&] { return std::make_unique<StoredBytes>(given); })) {
  std::error_code ignored;
  path = given == "-" ? "/dev/stdin" : std::filesystem::absolute(given, ignored);
}

}  // namespace isobit::csv
