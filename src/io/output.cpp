#include "io/output.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <optional>
#include <string>

#include "io/file_error.hpp"
#include "io/output_file.hpp"

namespace isobit {
namespace {

class Gzip {
 public:
  explicit Gzip(const ByteSink& sink) : sink_(sink) {
    constexpr int gzip_wrapper = 16;
    constexpr int usual_memory_level = 8;
    if (deflateInit2(&state_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + gzip_wrapper, usual_memory_level,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  Gzip(const Gzip&) = delete;
  Gzip& operator=(const Gzip&) = delete;
  ~Gzip() { deflateEnd(&state_); }

  void write(std::string_view bytes) {
    // zlib counts in 32 bits.
    for (std::size_t at = 0; at < bytes.size(); at += buffer_.size())
      compress(bytes.substr(at, buffer_.size()), Z_NO_FLUSH);
  }
  void finish() { compress({}, Z_FINISH); }

 private:
  void compress(std::string_view bytes, int flush) {
    state_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    state_.avail_in = static_cast<uInt>(bytes.size());
    do {
      state_.next_out = reinterpret_cast<Bytef*>(buffer_.data());
      state_.avail_out = static_cast<uInt>(buffer_.size());
      deflate(&state_, flush);
      sink_({buffer_.data(), buffer_.size() - state_.avail_out});
    } while (state_.avail_out == 0);
  }

  const ByteSink& sink_;
  z_stream state_{};
  std::string buffer_ = std::string(std::size_t{1} << 16, '\0');
};

}  // namespace

void write_atomically(const std::filesystem::path& path, const OutputOptions& options,
                      const std::function<void(const ByteSink&)>& produce) {
  const std::string& name = path.native();
  std::optional<OutputFile> file;
  naming_errors(name, [&] { file.emplace(path, options.least_size); });
  const ByteSink to_file = [&](std::string_view bytes) {
    naming_errors(name, [&] { file->write(std::as_bytes(std::span(bytes))); });
  };
  if (options.gzip) {
    Gzip gzip(to_file);
    produce([&](std::string_view bytes) { gzip.write(bytes); });
    gzip.finish();
  } else {
    produce(to_file);
  }
  naming_errors(name, [&] { file->commit(); });
}

}  // namespace isobit
