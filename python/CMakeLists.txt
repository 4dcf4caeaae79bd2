# The package is assembled in this build folder's isobit/, so PYTHONPATH=build/python runs it in place. A wheel gets it
# from the install component "python".

if(NOT SKBUILD AND NOT DEFINED Python_EXECUTABLE AND EXISTS ${PROJECT_SOURCE_DIR}/.venv/bin/python3)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python3 CACHE FILEPATH "The Python to build for")
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Module)
if(NOT TARGET Python::Module)
  message(FATAL_ERROR "The Python package needs the headers of ${Python_EXECUTABLE} (Debian: python3-dev).")
endif()
set(ISOBIT_PYTHON ${Python_EXECUTABLE} PARENT_SCOPE)

execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind 3 CONFIG QUIET HINTS ${nanobind_folder})
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "The Python package needs nanobind 3: ${Python_EXECUTABLE} -m pip install 'nanobind>=3,<4'")
endif()

file(GLOB module_sources CONFIGURE_DEPENDS module/*.cpp module/torch/*.cpp)
file(GLOB function_tables module/*_functions.cpp module/torch/*_rows.cpp)
list(FILTER function_tables EXCLUDE REGEX pointwise_rows)
nanobind_add_module(isobit_python NB_DOMAIN isobit NB_SUPPRESS_WARNINGS NOMINSIZE)
isobit_sources(isobit_python ${module_sources} COLD ${function_tables})
target_include_directories(isobit_python SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
target_link_libraries(isobit_python PRIVATE isobit::isobit isobit::diagnose isobit::media)
# Other extensions in the process may hold other versions of what we link statically.
target_link_options(isobit_python PRIVATE LINKER:--exclude-libs,ALL)
target_compile_definitions(isobit_python PRIVATE ISOBIT_VERSION="${PROJECT_VERSION}")
set(package ${CMAKE_CURRENT_BINARY_DIR}/isobit)
set_target_properties(isobit_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})

if(NOT SKBUILD)
  file(MAKE_DIRECTORY ${package}/bin)
  file(GLOB package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/isobit isobit/*.py* isobit/numpy isobit/torch)
  foreach(name IN LISTS package_files)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/isobit/${name} ${package}/${name} SYMBOLIC)
  endforeach()
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/isobit ${package}/bin/isobit SYMBOLIC)
  return()
endif()

# The old kind of search path also serves the libraries that our libraries need.
foreach(target IN ITEMS isobit_python isobit_cli)
  if(TARGET ${target})
    set_property(TARGET ${target} APPEND PROPERTY LINK_OPTIONS LINKER:--disable-new-dtags)
  endif()
endforeach()
set_target_properties(isobit_python PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
set_target_properties(isobit_cli PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
install(TARGETS isobit_python isobit_cli COMPONENT python
  LIBRARY DESTINATION isobit COMPONENT python
  RUNTIME DESTINATION isobit/bin COMPONENT python)
install(CODE "set(module \"$<TARGET_FILE:isobit_python>\")\nset(command \"$<TARGET_FILE:isobit_cli>\")" COMPONENT python)
install(SCRIPT bundle_libraries.cmake COMPONENT python)
