isobit_add_tests(statistics 1 statistics_test.cpp)
