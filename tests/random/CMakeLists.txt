isobit_add_tests(random 1 distributions_test.cpp generator_test.cpp)
