isobit_add_tests(image 1 filter_test.cpp geometry_test.cpp)

# The fuzzer's own build rules know the system's libraries alone.
if(PNG_FOUND AND JPEG_FOUND)
  isobit_add_fuzzer(pictures
    HARNESS fuzz_pictures.cpp
    SOURCES src/base/dtype.cpp src/base/host_memory.cpp
            src/media/pictures/codecs.cpp src/media/pictures/exif.cpp src/media/pictures/jpeg.cpp
            src/media/pictures/labels.cpp src/media/pictures/png.cpp
    LIBRARIES ${PNG_LIBRARIES} ${JPEG_LIBRARIES}
    SEEDS ${CMAKE_CURRENT_SOURCE_DIR}/seeds
    RUNS 20000)
endif()
