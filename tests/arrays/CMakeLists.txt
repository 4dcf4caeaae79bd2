isobit_add_tests(arrays 1 arithmetic_test.cpp indexing_test.cpp joining_test.cpp sorting_test.cpp)
