#include <fmt/format.h>

#include "io/element_text.hpp"
#include "io/file_error.hpp"
#include "io/named_format.hpp"
#include "io/npy_header.hpp"
#include "io/output.hpp"
#include "io/read_pieces.hpp"
#include "isobit/io.hpp"

namespace isobit {
namespace {

void save_npy(const std::filesystem::path& path, const Array& array, const Progress& progress) {
  if (array.dtype() == DType::bf16) {
    throw IoError(printable(path.native()) +
                  ": .npy has no bfloat16 type; cast the array with astype to float32, which keeps every value");
  }
  const std::string header = format_npy_header(array.dtype(), array.shape());
  write_atomically(path, {header.size() + byte_count(array.shape(), array.dtype())}, [&](const ByteSink& sink) {
    sink(header);
    read_pieces(
        array,
        [&](std::span<const std::byte> piece) { sink({reinterpret_cast<const char*>(piece.data()), piece.size()}); },
        progress);
  });
}

void save_text(const std::filesystem::path& path, const Array& array, NamedFormat named, const Progress& progress) {
  if (array.ndim() > 2) {
    throw IoError(fmt::format("{}: text holds at most two axes, but the array has shape {}; reshape it, or write .npy",
                              printable(path.native()), shape_text(array.shape())));
  }
  const char delimiter = named.format == FileFormat::csv ? ',' : named.format == FileFormat::tsv ? '\t' : ' ';
  const std::int64_t width = array.ndim() == 2 ? array.shape()[1] : 1;
  const DType dtype = array.dtype();
  const std::size_t size = item_size(dtype);
  const std::uint64_t least_size = named.gzip ? 0 : 2 * static_cast<std::uint64_t>(array.size());
  write_atomically(path, {least_size, named.gzip}, [&](const ByteSink& sink) {
    std::int64_t written = 0;
    const auto write_piece = [&](std::span<const std::byte> piece) {
      std::string text;
      for (; !piece.empty(); piece = piece.subspan(size)) {
        // Readers of numbers know no True.
        text +=
            dtype == DType::boolean ? (piece[0] != std::byte{0} ? "1" : "0") : element_text(piece.first(size), dtype);
        text += ++written % width == 0 ? '\n' : delimiter;
      }
      sink(text);
    };
    read_pieces(array, write_piece, progress);
  });
}

}  // namespace

void refuse_to_replace(const std::filesystem::path& input, const std::filesystem::path& output) {
  std::error_code missing;
  if (std::filesystem::is_regular_file(input, missing) && std::filesystem::equivalent(input, output, missing)) {
    throw IoError(printable(output.native()) + ": the output would replace the input; give it another name");
  }
}

void save(const std::filesystem::path& path, const Array& array, const Progress& progress) {
  using enum FileFormat;
  const NamedFormat named = output_format(
      path, {npy, csv, tsv, text},
      "end the name in .npy, or in .csv, .tsv or .txt for text. A picture is written by save_image, as .png or .jpg");
  if (named.format == npy || named.format == unstated) {
    save_npy(path, array, progress);
  } else {
    save_text(path, array, named, progress);
  }
}

}  // namespace isobit
