isobit_add_tests(scan 1 scan_test.cpp scatter_test.cpp)
