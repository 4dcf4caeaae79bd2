isobit_add_tests(verify 1 compare_test.cpp verify_test.cpp)
