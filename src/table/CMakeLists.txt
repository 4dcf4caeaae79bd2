file(GLOB table_sources CONFIGURE_DEPENDS *.cpp)
target_sources(isobit PRIVATE ${table_sources})
