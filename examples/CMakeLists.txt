add_executable(isobit_demo demo.cpp)
isobit_compile_options(isobit_demo)
target_link_libraries(isobit_demo PRIVATE isobit::isobit)

add_executable(isobit_monte_carlo monte_carlo.cpp)
isobit_compile_options(isobit_monte_carlo)
target_link_libraries(isobit_monte_carlo PRIVATE isobit::isobit)
