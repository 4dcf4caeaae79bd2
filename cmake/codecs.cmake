# What isobit::media needs. Like the rest, each comes from the system, and is otherwise downloaded at a pinned release.

find_package(PNG 1.6 QUIET)
find_package(JPEG QUIET)
if(NOT TARGET pugixml::pugixml)
  find_package(pugixml QUIET)
endif()

# A project that contains Isobit may only compute, and should not download codecs unasked.
set(isobit_wants_media OFF)
if(PROJECT_IS_TOP_LEVEL OR (TARGET PNG::PNG AND TARGET JPEG::JPEG AND TARGET pugixml::pugixml))
  set(isobit_wants_media ON)
endif()
cmake_dependent_option(ISOBIT_BUILD_MEDIA "Offer isobit::media: pictures, SVG, video and OpenGL" ${isobit_wants_media}
  "NOT ISOBIT_BUILD_CLI;NOT ISOBIT_BUILD_PYTHON;NOT ISOBIT_BUILD_TESTS;NOT ISOBIT_BUILD_BENCH" ON)
if(NOT ISOBIT_BUILD_MEDIA)
  return()
endif()

# A static library `name`, also known as `alias`, of the sources that follow. They and its headers lie in `folder`.
function(isobit_build_codec name alias folder)
  list(TRANSFORM ARGN PREPEND ${folder}/ OUTPUT_VARIABLE sources)
  add_library(${name} STATIC ${sources})
  add_library(${alias} ALIAS ${name})
  target_include_directories(${name} SYSTEM PUBLIC ${folder})
  target_compile_options(${name} PRIVATE -O2)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()

if(NOT TARGET PNG::PNG)
  # Its own CMake files cannot use a zlib that was downloaded.
  isobit_download(libpng pnggroup/libpng v1.6.50)
  isobit_build_codec(isobit_png PNG::PNG ${libpng_SOURCE_DIR}
    png.c pngerror.c pngget.c pngmem.c pngpread.c pngread.c pngrio.c pngrtran.c pngrutil.c pngset.c pngtrans.c pngwio.c
    pngwrite.c pngwtran.c pngwutil.c)
  configure_file(${libpng_SOURCE_DIR}/scripts/pnglibconf.h.prebuilt _deps/libpng-include/pnglibconf.h COPYONLY)
  target_include_directories(isobit_png SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/_deps/libpng-include)
  target_compile_definitions(isobit_png PRIVATE PNG_ARM_NEON_OPT=0 PNG_POWERPC_VSX_OPT=0)
  target_link_libraries(isobit_png PRIVATE ZLIB::ZLIB)
endif()

if(NOT TARGET JPEG::JPEG)
  # It refuses to be part of another project's build.
  include(ExternalProject)
  isobit_download(libjpeg libjpeg-turbo/libjpeg-turbo 3.0.4)
  set(isobit_jpeg_prefix ${PROJECT_BINARY_DIR}/_deps/libjpeg-prefix)
  ExternalProject_Add(isobit_jpeg_build
    SOURCE_DIR ${libjpeg_SOURCE_DIR}
    PREFIX ${isobit_jpeg_prefix}
    CMAKE_ARGS -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_COMPILER=${CMAKE_C_COMPILER}
               -DCMAKE_TOOLCHAIN_FILE=${CMAKE_TOOLCHAIN_FILE} -DCMAKE_POSITION_INDEPENDENT_CODE=ON
               -DCMAKE_INSTALL_PREFIX=${isobit_jpeg_prefix} -DCMAKE_INSTALL_LIBDIR:STRING=lib
               -DENABLE_SHARED=OFF -DWITH_TURBOJPEG=OFF
    INSTALL_COMMAND ""
    # One step, so that Ninja knows where the archive comes from. A packager's DESTDIR is not meant for it.
    BUILD_COMMAND ${CMAKE_COMMAND} -E env --unset=DESTDIR ${CMAKE_COMMAND} --build . --target install
    BUILD_BYPRODUCTS ${isobit_jpeg_prefix}/lib/libjpeg.a
    EXCLUDE_FROM_ALL ON)
  file(MAKE_DIRECTORY ${isobit_jpeg_prefix}/include)
  add_library(JPEG::JPEG STATIC IMPORTED)
  add_dependencies(JPEG::JPEG isobit_jpeg_build)
  set_target_properties(JPEG::JPEG PROPERTIES
    IMPORTED_LOCATION ${isobit_jpeg_prefix}/lib/libjpeg.a
    INTERFACE_INCLUDE_DIRECTORIES ${isobit_jpeg_prefix}/include
    ISOBIT_DOWNLOADED ON)
endif()

if(NOT TARGET pugixml::pugixml)
  isobit_download(pugixml zeux/pugixml v1.14)
  isobit_build_codec(isobit_pugixml pugixml::pugixml ${pugixml_SOURCE_DIR}/src pugixml.cpp)
endif()
