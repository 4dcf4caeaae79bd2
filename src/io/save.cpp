#include "io/file_error.hpp"
#include "io/npy_header.hpp"
#include "io/output_file.hpp"
#include "io/read_pieces.hpp"
#include "isobit/io.hpp"

namespace isobit {

void refuse_to_replace(const std::filesystem::path& input, const std::filesystem::path& output) {
  std::error_code missing;
  if (std::filesystem::is_regular_file(input, missing) && std::filesystem::equivalent(input, output, missing)) {
    throw IoError(printable(output.native()) + ": the output would replace the input; give it another name");
  }
}

void save(const std::filesystem::path& path, const Array& array, const Progress& progress) {
  naming_errors(path.native(), [&] {
    if (array.dtype() == DType::bf16) {
      throw IoError(".npy has no bfloat16 type; cast the array with astype to float32, which keeps every value");
    }
    const std::string header = format_npy_header(array.dtype(), array.shape());
    OutputFile file(path, header.size() + byte_count(array.shape(), array.dtype()));
    file.write(std::as_bytes(std::span(header)));
    read_pieces(array, [&](std::span<const std::byte> piece) { file.write(piece); }, progress);
    file.commit();
  });
}

}  // namespace isobit
