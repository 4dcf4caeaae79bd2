isobit_add_tests(half 1 half_test.cpp)
