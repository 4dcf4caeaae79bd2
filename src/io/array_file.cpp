#include "isobit/array_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "io/file_error.hpp"
#include "io/input_file.hpp"
#include "io/npy_header.hpp"
#include "io/npy_reading.hpp"
#include "isobit/views.hpp"

namespace isobit {
namespace {

void require_npy(std::string_view signature) {
  require_npy_or_npz(signature);
  if (!npy_magic.starts_with(signature.substr(0, npy_magic.size()))) {
    throw IoError("a .npz archive cannot be read in blocks; extract the .npy file first");
  }
}

/// The runs of neighbouring elements that make up a block of a row-major array.
class Runs {
 public:
  Runs(const Shape& whole, Shape start, Shape block)
      : strides_(row_major_strides(whole)), start_(std::move(start)), block_(std::move(block)), outer_(block_.size()) {
    for (bool joins = true; joins && outer_ > 0;) {
      --outer_;
      length_ *= block_[outer_];
      joins = block_[outer_] == whole[outer_];
    }
  }

  [[nodiscard]] std::int64_t length() const { return length_; }

  /// Where in the array a run begins.
  [[nodiscard]] std::int64_t position(std::int64_t run) const {
    std::int64_t position = 0;
    for (std::size_t axis = block_.size(); axis-- > 0;) {
      position += start_[axis] * strides_[axis];
      if (axis >= outer_) continue;
      position += run % block_[axis] * strides_[axis];
      run /= block_[axis];
    }
    return position;
  }

 private:
  Strides strides_;
  Shape start_;
  Shape block_;
  /// The axes that number the runs.
  std::size_t outer_;
  std::int64_t length_ = 1;
};

}  // namespace

struct ArrayFile::State {
  explicit State(const std::filesystem::path& path)
      : name(path.native()),
        file(path, require_npy),
        header(read_npy_header(file)),
        first_byte(file.size() - file.remaining()) {}

  std::string name;
  InputFile file;
  NpyHeader header;
  std::uint64_t first_byte;
  std::mutex mutex;
};

ArrayFile::ArrayFile(const std::filesystem::path& path)
    : state_(naming_errors(path.native(), [&] { return std::make_shared<State>(path); })) {}

DType ArrayFile::dtype() const { return state_->header.dtype; }
const Shape& ArrayFile::shape() const { return state_->header.shape; }
bool ArrayFile::is_fortran_order() const { return state_->header.fortran_order; }

Array ArrayFile::read(const Shape& start, const Shape& block, const Device& device) const {
  bool fits = start.size() == shape().size() && block.size() == shape().size();
  for (std::size_t axis = 0; fits && axis < block.size(); ++axis) {
    fits = start[axis] >= 0 && block[axis] >= 0 && block[axis] <= shape()[axis] - start[axis];
  }
  if (!fits) {
    throw IndexError(fmt::format("{}: a block of shape {} at {} does not lie within shape {}", printable(state_->name),
                                 shape_text(block), shape_text(start), shape_text(shape())));
  }
  const auto as_stored = [&](const Shape& axes) {
    return is_fortran_order() ? Shape(axes.rbegin(), axes.rend()) : axes;
  };
  const Runs runs(as_stored(shape()), as_stored(start), as_stored(block));
  const std::size_t width = item_size(dtype());
  std::int64_t done = 0;
  const auto fill = [&](std::span<std::byte> chunk) {
    const std::lock_guard lock(state_->mutex);
    while (!chunk.empty()) {
      const std::int64_t within = done % runs.length();
      const std::span<std::byte> piece = chunk.first(std::min(chunk.size(), (runs.length() - within) * width));
      state_->file.seek(state_->first_byte + (runs.position(done / runs.length()) + within) * width);
      state_->file.read(piece);
      if (state_->header.big_endian) swap_byte_order(piece, width);
      chunk = chunk.subspan(piece.size());
      done += static_cast<std::int64_t>(piece.size() / width);
    }
  };
  const Array stored =
      naming_errors(state_->name, [&] { return from_chunks(fill, as_stored(block), dtype(), device); });
  return is_fortran_order() ? transpose(stored) : stored;
}

}  // namespace isobit
