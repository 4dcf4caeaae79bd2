#include "diagnose/open_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace isobit::diagnose {

OpenFile::OpenFile(const std::string& host_path) {
  struct stat status{};
  if (::stat(host_path.c_str(), &status) != 0) {
    error_ = errno;
  } else if (!S_ISREG(status.st_mode)) {
    error_ = S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
  } else {
    // Some files of /proc are regular and still wait for data.
    descriptor_ = ::open(host_path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor_ < 0) error_ = errno;
    size_ = static_cast<std::uint64_t>(status.st_size);
  }
}

OpenFile::~OpenFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::string OpenFile::problem() const {
  return error_ == ESPIPE ? "not a regular file" : std::generic_category().message(error_);
}

}  // namespace isobit::diagnose
