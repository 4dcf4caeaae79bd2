target_sources(isobit PRIVATE
  array_file.cpp
  descriptor.cpp
  digest.cpp
  element_text.cpp
  encoding.cpp
  input_file.cpp
  load.cpp
  named_format.cpp
  npy_header.cpp
  output.cpp
  output_file.cpp
  print.cpp
  printable.cpp
  removed_if_killed.cpp
  save.cpp
  shortest_decimal.cpp
  zip_directory.cpp
  zip_member.cpp)
target_link_libraries(isobit PRIVATE ZLIB::ZLIB)
