#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace isobit::diagnose {

enum class Presence : std::uint8_t {
  present,
  absent,      ///< Its folder exists and does not hold it, or it is a link to nothing.
  no_folder,   ///< Its folder is missing too. In a snapshot that means "not checked".
  unreadable,  ///< No permission, a link loop, the wrong kind of file, too large, or an input error.
};

/// A value from the file system, or why there is none.
template <class T>
struct Lookup {
  Presence presence = Presence::present;
  T value = {};
  int error = 0;             ///< An errno value, unless present.
  std::string problem = {};  ///< Such as "/etc/x: Permission denied", unless present. Not yet safe for a terminal.

  explicit operator bool() const { return presence == Presence::present; }
  [[nodiscard]] bool absent() const { return presence == Presence::absent; }
  [[nodiscard]] bool not_checked() const { return presence == Presence::no_folder || presence == Presence::unreadable; }
  const T& operator*() const { return value; }
  const T* operator->() const { return &value; }
};

struct FileStatus {
  enum class Kind : std::uint8_t { file, folder, link, character_device, other };

  Kind kind = Kind::other;
  std::uint32_t mode = 0;  ///< Permissions, with the set-id and sticky bits.
  std::uint32_t owner = 0;
  std::uint32_t group = 0;
  std::uint32_t device_major = 0;
  std::uint32_t device_minor = 0;
  std::uint64_t size = 0;
};

/// A machine's files: this one's, or a copy under a folder. Paths are that machine's own, such as "/proc/version".
/// Neither links nor ".." lead out of the folder, and no call opens a pipe or a device.
class Root {
 public:
  static constexpr std::size_t default_limit = std::size_t{4} << 20;

  /// This machine. Relative paths start at the working folder.
  Root() = default;
  /// Relative paths start at `folder`. An empty one means this machine. Throws `IoError` unless it is a folder.
  explicit Root(const std::filesystem::path& folder);

  [[nodiscard]] bool is_live() const { return folder_.empty(); }

  /// The absolute path with every link followed.
  [[nodiscard]] Lookup<std::string> resolve(std::string_view path) const;
  /// The path by which this process can open the file.
  [[nodiscard]] Lookup<std::string> host_path(std::string_view path) const;

  [[nodiscard]] Lookup<FileStatus> status(std::string_view path) const;
  /// As `status`, but describes a link itself.
  [[nodiscard]] Lookup<FileStatus> link_status(std::string_view path) const;
  /// A link's target as written. Anything but a link is unreadable, with EINVAL.
  [[nodiscard]] Lookup<std::string> read_link(std::string_view path) const;

  /// All of a regular file, whatever size it claims. One longer than `limit` is unreadable, with EFBIG.
  [[nodiscard]] Lookup<std::string> read(std::string_view path, std::size_t limit = default_limit) const;
  /// The first line, without the spaces around it: the form of sysfs values.
  [[nodiscard]] Lookup<std::string> read_line(std::string_view path) const;
  /// The names in a folder, sorted.
  [[nodiscard]] Lookup<std::vector<std::string>> list(std::string_view path) const;

 private:
  [[nodiscard]] Lookup<std::string> walk(std::string_view path, bool follow_last) const;
  [[nodiscard]] Lookup<FileStatus> status_of(std::string_view path, bool follow_last) const;

  std::string folder_;
};

}  // namespace isobit::diagnose
