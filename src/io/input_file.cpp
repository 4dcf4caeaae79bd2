#include "io/input_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <vector>

#include "io/file_error.hpp"

namespace isobit {

Descriptor open_nameless_file() {
  const char* chosen = std::getenv("TMPDIR");
  const std::string folder = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  const std::string action = fmt::format("cannot keep a copy of the pipe in {}", printable(folder));
  std::string name = folder + "/isobit-XXXXXX";
  Descriptor file(::mkostemp(name.data(), O_CLOEXEC));
  if (!file.is_open()) throw_errno(action);
  ::unlink(name.c_str());
  return file;
}

InputFile::InputFile(const std::filesystem::path& path, const SignatureCheck& check)
    : InputFile(Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY)), check) {}

InputFile::InputFile(Descriptor file, const SignatureCheck& check) : descriptor_(std::move(file)) {
  struct stat status{};
  if (!descriptor_.is_open() || ::fstat(descriptor_.number(), &status) != 0) throw_errno("cannot open");
  if (::isatty(descriptor_.number()) != 0) throw IoError("cannot read binary data from a terminal");

  signature_.resize(8);
  signature_.resize(descriptor_.read(std::as_writable_bytes(std::span(signature_))));
  check(signature_);

  if (S_ISREG(status.st_mode)) {
    size_ = static_cast<std::uint64_t>(status.st_size);
  } else {
    copy_stream_to_temporary_file();
  }
}

void InputFile::copy_stream_to_temporary_file() {
  Descriptor copy = open_nameless_file();
  naming_errors("while copying the pipe to a temporary file", [&] {
    copy.write(std::as_bytes(std::span(signature_)));
    size_ = signature_.size();
    std::vector<std::byte> buffer(std::size_t{1} << 20);
    while (const std::size_t count = descriptor_.read(buffer)) {
      copy.write(std::span(buffer).first(count));
      size_ += count;
    }
  });
  descriptor_ = std::move(copy);
}

void InputFile::read(std::span<std::byte> destination) {
  if (destination.size() > remaining()) throw IoError(fmt::format("the file is truncated: it ends at byte {}", size_));
  read_at(position_, destination);
  position_ += destination.size();
}

void InputFile::read_at(std::uint64_t position, std::span<std::byte> destination) const {
  if (descriptor_.read(destination, position) < destination.size())
    throw IoError("the file was truncated while being read");
}

void InputFile::seek(std::uint64_t position) {
  if (position > size_) {
    throw IoError(fmt::format("the file is truncated or damaged: it refers to byte {} of {}", position, size_));
  }
  position_ = position;
}

}  // namespace isobit
