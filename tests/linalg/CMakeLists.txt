isobit_add_tests(linalg 2 factor_test.cpp matmul_test.cpp)
