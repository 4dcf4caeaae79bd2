#include "io/file_error.hpp"
#include "io/npy_header.hpp"
#include "io/output_file.hpp"
#include "io/read_pieces.hpp"
#include "isobit/io.hpp"

namespace isobit {

void save(const std::filesystem::path& path, const Array& array, const Progress& progress) {
  naming_errors(path.native(), [&] {
    const std::string header = format_npy_header(array.dtype(), array.shape());
    OutputFile file(path, header.size() + byte_count(array.shape(), array.dtype()));
    file.write(std::as_bytes(std::span(header)));
    read_pieces(array, [&](std::span<const std::byte> piece) { file.write(piece); }, progress);
    file.commit();
  });
}

}  // namespace isobit
