# Each library comes from the system if it is there, and is otherwise downloaded at a pinned release.

include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()

# Downloads a release and sets <name>_SOURCE_DIR. Its own CMakeLists.txt is not run.
function(isobit_download name repository tag)
  message(NOTICE "${name} is not installed; downloading ${repository} ${tag}")
  FetchContent_Declare(${name}
    URL https://github.com/${repository}/archive/refs/tags/${tag}.tar.gz
    SOURCE_SUBDIR no-such-folder)
  FetchContent_MakeAvailable(${name})
  set(${name}_SOURCE_DIR ${${name}_SOURCE_DIR} PARENT_SCOPE)
endfunction()

# Keeps our warnings out of a downloaded library's headers.
function(isobit_use_system_headers target)
  get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
  set_target_properties(${target} PROPERTIES INTERFACE_SYSTEM_INCLUDE_DIRECTORIES "${folders}")
endfunction()

# Downloads a release and builds the given targets with its own CMake files: static, and fit for a shared library.
function(isobit_fetch name repository tag)
  isobit_download(${name} ${repository} ${tag})
  set(BUILD_SHARED_LIBS OFF)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  add_subdirectory(${${name}_SOURCE_DIR} ${PROJECT_BINARY_DIR}/_deps/${name}-build EXCLUDE_FROM_ALL)
  foreach(target IN LISTS ARGN)
    isobit_use_system_headers(${target})
  endforeach()
endfunction()

find_package(Threads REQUIRED)

if(NOT TARGET fmt::fmt)
  find_package(fmt 8 QUIET)
endif()
if(NOT TARGET fmt::fmt)
  isobit_fetch(fmt fmtlib/fmt 11.0.2 fmt)
endif()

find_package(ZLIB QUIET)
if(NOT TARGET ZLIB::ZLIB)
  # zlib's own CMake files rename a header in its source folder and export no usable target.
  isobit_download(zlib madler/zlib v1.3.1)
  set(zlib_sources adler32.c crc32.c deflate.c inffast.c inflate.c inftrees.c trees.c zutil.c)
  list(TRANSFORM zlib_sources PREPEND ${zlib_SOURCE_DIR}/)
  add_library(isobit_zlib STATIC ${zlib_sources})
  target_include_directories(isobit_zlib SYSTEM PUBLIC ${zlib_SOURCE_DIR})
  set_target_properties(isobit_zlib PROPERTIES POSITION_INDEPENDENT_CODE ON)
  add_library(ZLIB::ZLIB ALIAS isobit_zlib)
endif()

find_path(ISOBIT_XXHASH_INCLUDE_DIR xxhash.h)
if(NOT ISOBIT_XXHASH_INCLUDE_DIR)
  isobit_download(xxhash Cyan4973/xxHash v0.8.2)
  set(ISOBIT_XXHASH_INCLUDE_DIR ${xxhash_SOURCE_DIR})
endif()

# Version 4 installs its headers in a folder of their own.
find_path(ISOBIT_UTFCPP_INCLUDE_DIR utf8/checked.h)
find_path(ISOBIT_UTFCPP_INCLUDE_DIR utf8/checked.h PATH_SUFFIXES utf8cpp)
if(NOT ISOBIT_UTFCPP_INCLUDE_DIR)
  isobit_download(utfcpp nemtrif/utfcpp v4.0.6)
  set(ISOBIT_UTFCPP_INCLUDE_DIR ${utfcpp_SOURCE_DIR}/source)
endif()

if(NOT TARGET nlohmann_json::nlohmann_json)
  find_package(nlohmann_json 3.9 QUIET)
endif()
if(NOT TARGET nlohmann_json::nlohmann_json)
  isobit_fetch(json nlohmann/json v3.11.3 nlohmann_json)
endif()

if(ISOBIT_BUILD_MPI)
  option(MPI_CXX_SKIP_MPICXX "Leave out the C++ bindings that MPI 3 removed" ON)
  find_package(MPI 3 QUIET COMPONENTS CXX)
endif()

if(ISOBIT_BUILD_CLI)
  find_package(CLI11 2 QUIET)
  if(NOT TARGET CLI11::CLI11)
    isobit_fetch(cli11 CLIUtils/CLI11 v2.4.2 CLI11)
  endif()
endif()

if(ISOBIT_BUILD_TESTS)
  find_package(GTest QUIET)
  if(NOT TARGET GTest::gtest)
    isobit_fetch(googletest google/googletest v1.15.2)
  elseif(NOT TARGET GTest::gmock)
    message(FATAL_ERROR "GoogleTest is installed without GoogleMock. Install it (Debian: libgmock-dev), "
                        "or pass -DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON to download both.")
  endif()
endif()
