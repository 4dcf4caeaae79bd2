add_library(isobit_bench MODULE bridge.cpp)
isobit_compile_options(isobit_bench)
target_include_directories(isobit_bench PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(isobit_bench PRIVATE isobit::isobit)
