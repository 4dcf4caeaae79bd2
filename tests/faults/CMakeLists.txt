isobit_add_tests(faults 1 failing_calls_test.cpp fake_opencl.cpp signals_test.cpp threads_test.cpp workloads.cpp)
target_link_libraries(isobit_faults_tests PRIVATE isobit_table_samples)
