file(GLOB csv_sources CONFIGURE_DEPENDS *.cpp)
target_sources(isobit PRIVATE ${csv_sources})
