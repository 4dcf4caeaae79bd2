# A project that uses Isobit, in whichever way WAY names.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(WAY STREQUAL "find_package")
  find_package(isobit 0.1 REQUIRED)
elseif(WAY STREQUAL "add_subdirectory")
  add_subdirectory(${ISOBIT_SOURCE} isobit)
else()
  include(FetchContent)
  FetchContent_Declare(isobit GIT_REPOSITORY ${ISOBIT_SOURCE} GIT_TAG main BINARY_DIR ${PROJECT_BINARY_DIR}/isobit)
  FetchContent_MakeAvailable(isobit)
endif()

add_executable(consumer main.cpp second.cpp)
target_link_libraries(consumer PRIVATE isobit::isobit)

add_executable(diagnosing_consumer diagnose.cpp)
target_link_libraries(diagnosing_consumer PRIVATE isobit::diagnose)

if(TARGET isobit::media)
  add_executable(picture_consumer picture.cpp)
  target_link_libraries(picture_consumer PRIVATE isobit::media)
endif()

install(TARGETS consumer)
