isobit_add_tests(video 1 colour_test.cpp video_test.cpp)
target_link_libraries(isobit_video_tests PRIVATE isobit::media)

isobit_add_fuzzer(y4m
  HARNESS fuzz_y4m.cpp
  SOURCES src/image/colour_formats.cpp src/io/descriptor.cpp src/io/input_file.cpp src/io/printable.cpp
          src/media/video/byte_stream.cpp src/media/video/description.cpp src/media/video/y4m.cpp
  SEEDS ${CMAKE_CURRENT_SOURCE_DIR}/y4m_seeds
  RUNS 20000)
