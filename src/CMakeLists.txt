file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER sources EXCLUDE REGEX "^(diagnose|media|distributed/mpi)/|\\.isa\\.cpp$")
set(checks ${sources})
list(FILTER checks INCLUDE REGEX "/checks\\.cpp$|^(verify|expression|registry)/")

add_library(isobit)
add_library(isobit::isobit ALIAS isobit)
isobit_sources(isobit ${sources} COLD ${checks})
include(${PROJECT_SOURCE_DIR}/cmake/registry.cmake)
isobit_add_registry(isobit)
target_include_directories(isobit PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE .)
target_include_directories(isobit SYSTEM PRIVATE ${ISOBIT_XXHASH_INCLUDE_DIR} ${ISOBIT_UTFCPP_INCLUDE_DIR})
# Position-independent code could otherwise inline none of its own functions.
target_compile_options(isobit PRIVATE -fno-semantic-interposition)
target_link_libraries(isobit PRIVATE fmt::fmt ZLIB::ZLIB Threads::Threads ${CMAKE_DL_LIBS})

# GPU kernels are compiled at run time, so the library carries their source: see runtime/gpu/embedded_files.hpp.
file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.h *.cl)
foreach(file IN LISTS kernel_files)
  string(REGEX REPLACE "/.*" "_files" table ${file})
  string(REGEX REPLACE "^(dialect|core|runtime|ops)_" "shared_" table ${table})
  list(APPEND tables ${table})
  list(APPEND ${table} ${file})
endforeach()
list(REMOVE_DUPLICATES tables)
foreach(table IN LISTS tables)
  string(REPLACE ";" "," file_list "${${table}}")
  add_custom_command(
    OUTPUT ${table}.cpp
    COMMAND ${CMAKE_COMMAND} -DROOT=${CMAKE_CURRENT_SOURCE_DIR} -DFILES=${file_list} -DNAME=${table}
            -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/${table}.cpp -P ${PROJECT_SOURCE_DIR}/cmake/embed_files.cmake
    DEPENDS ${${table}} ${PROJECT_SOURCE_DIR}/cmake/embed_files.cmake
    VERBATIM)
  target_sources(isobit PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${table}.cpp)
endforeach()

# The CPU's inner loops, once per instruction set. Their speed depends on the vectoriser in every build type.
set(ISOBIT_LOOP_OPTIMIZATION -O3 CACHE STRING "The optimisation level of the CPU's inner loops")
file(GLOB_RECURSE loop_sources CONFIGURE_DEPENDS *.isa.cpp)
function(isobit_add_loops isa)
  add_library(isobit_loops_${isa} OBJECT ${loop_sources})
  isobit_compile_options(isobit_loops_${isa})
  target_include_directories(isobit_loops_${isa} PRIVATE . ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(isobit_loops_${isa} PRIVATE IB_ISA=${isa})
  target_compile_options(isobit_loops_${isa} PRIVATE
    ${ISOBIT_LOOP_OPTIMIZATION} -fno-math-errno -fno-trapping-math ${ARGN})
  target_sources(isobit PRIVATE $<TARGET_OBJECTS:isobit_loops_${isa}>)
endfunction()

isobit_add_loops(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  isobit_add_loops(avx2 -mavx2 -mfma -mbmi2 -mf16c)
  isobit_add_loops(avx512 -mavx2 -mfma -mbmi2 -mf16c -mavx512f -mavx512dq -mavx512bw -mavx512vl -mprefer-vector-width=512)
endif()

# Built only for the programs that link it.
add_subdirectory(diagnose EXCLUDE_FROM_ALL)
if(ISOBIT_BUILD_MEDIA)
  add_subdirectory(media EXCLUDE_FROM_ALL)
endif()
if(ISOBIT_BUILD_MPI AND MPI_CXX_FOUND)
  add_subdirectory(distributed/mpi EXCLUDE_FROM_ALL)
endif()
