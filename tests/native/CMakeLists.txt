file(GLOB native_sources CONFIGURE_DEPENDS *_test.cpp)
isobit_add_tests(native 1 ${native_sources})
