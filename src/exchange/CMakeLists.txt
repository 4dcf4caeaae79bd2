target_sources(isobit PRIVATE dlpack.cpp sharing.cpp)
