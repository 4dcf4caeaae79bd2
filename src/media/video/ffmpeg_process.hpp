#pragma once

#include <sys/types.h>

#include <map>
#include <span>
#include <string>
#include <vector>

#include "media/video/description.hpp"

namespace isobit::video {

using Arguments = std::vector<std::string>;

void append(Arguments& arguments, const Arguments& more);

/// ffmpeg's name for the file that it inherits as descriptor `number`. Files reach it only so: no name of the user's
/// can then be taken for an option, a protocol or a pattern.
std::string inherited_file(int number);

/// The arguments that make that file an input, from which nothing but local files can be reached.
Arguments input_arguments(int number);

/// A stream between us and a program. Unlike with a pipe, writing to a dead program need not raise SIGPIPE, and the end
/// can be signalled although a fork holds a copy.
struct Channel {
  Channel();

  Descriptor ours;
  Descriptor theirs;
};

/// A run of ffmpeg or ffprobe, found on PATH and started without a shell. It is killed if it outlives this object.
class FfmpegProcess {
 public:
  /// `files` are the descriptors that it inherits, by their numbers there. Its standard input is otherwise empty, and
  /// its standard output is otherwise kept for `output`.
  FfmpegProcess(std::string program, const Arguments& arguments, const std::map<int, const Descriptor*>& files,
                Waiting waiting);
  FfmpegProcess(const FfmpegProcess&) = delete;
  FfmpegProcess& operator=(const FfmpegProcess&) = delete;
  ~FfmpegProcess();

  /// Throws `IoError` if it has logged an error. It carries on after some, such as a truncated file, and exits with 0.
  void check_log() const;

  /// Waits for its end. Throws `IoError`, with what it logged, unless it exits with 0.
  void wait();

  /// The first megabyte.
  [[nodiscard]] std::string output() const;

 private:
  [[nodiscard]] std::string complaint() const;

  std::string program_;
  Waiting waiting_;
  Descriptor output_;
  Descriptor log_;
  pid_t parent_;
  pid_t child_ = -1;
  int status_ = 0;
};

}  // namespace isobit::video
