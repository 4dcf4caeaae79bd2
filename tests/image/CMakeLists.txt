isobit_add_tests(image 1 filter_test.cpp geometry_test.cpp)
