add_executable(isobit_demo demo.cpp)
isobit_compile_options(isobit_demo)
target_link_libraries(isobit_demo PRIVATE isobit::isobit)
