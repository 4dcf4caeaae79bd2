# Writes OUTPUT, a C++ file that holds the text of each of FILES (relative to ROOT) in a table NAME. Run with cmake -P.
string(REPLACE "," ";" FILES "${FILES}")
set(entries "")
foreach(file IN LISTS FILES)
  file(READ "${ROOT}/${file}" text)
  # The suffix gives the length, which would take Clang more steps to count than it allows.
  string(APPEND entries "    {\"${file}\", R\"embedded(${text})embedded\"sv},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"runtime/gpu/embedded_files.hpp\"

namespace isobit::gpu {
using namespace std::string_view_literals;
constexpr EmbeddedFile files[] = {
${entries}};
extern constexpr EmbeddedFiles ${NAME}{files};
}
")
