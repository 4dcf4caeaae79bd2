if(NOT TARGET isobit::diagnose)
  return()
endif()

isobit_add_tests(doctor 1 doctor_test.cpp)
target_link_libraries(isobit_doctor_tests PRIVATE isobit::diagnose)
target_compile_definitions(isobit_doctor_tests PRIVATE ISOBIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

set(snapshot_sources snapshot/format.cpp machine.cpp mask.cpp slurm.cpp tables.cpp text.cpp)
list(TRANSFORM snapshot_sources PREPEND src/diagnose/doctor/)
isobit_add_fuzzer(snapshot HARNESS fuzz_snapshot.cpp RUNS 10000 SEEDS ${CMAKE_CURRENT_SOURCE_DIR}/snapshots
  SOURCES ${snapshot_sources} src/io/printable.cpp)
isobit_add_fuzzer(ld_cache HARNESS fuzz_ld_cache.cpp RUNS 100000 SEEDS ${CMAKE_CURRENT_SOURCE_DIR}/ld_caches
  SOURCES src/diagnose/doctor/loader/ld_cache.cpp src/diagnose/binary/bytes.cpp src/diagnose/open_file.cpp)
