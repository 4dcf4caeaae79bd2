add_executable(isobit_cli
  command_line.cpp
  commands/bench.cpp
  commands/bench_cases.cpp
  commands/devices.cpp
  commands/diff.cpp
  commands/eval.cpp
  commands/verify.cpp
  expression/convert.cpp
  expression/error.cpp
  expression/evaluate.cpp
  expression/function.cpp
  expression/lexer.cpp
  expression/names.cpp
  expression/number.cpp
  expression/number_arithmetic.cpp
  expression/operators.cpp
  expression/parser.cpp
  expression/value.cpp
  functions/creation.cpp
  functions/elementwise.cpp
  functions/random.cpp
  functions/rearranging.cpp
  functions/reductions.cpp
  functions/registry.cpp
  functions/scan_scatter.cpp
  functions/views.cpp
  inputs.cpp
  interrupt.cpp
  main.cpp
  progress_line.cpp)
isobit_compile_options(isobit_cli)
target_include_directories(isobit_cli PRIVATE .)
target_link_libraries(isobit_cli PRIVATE
  isobit::isobit CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_DEFINITIONS ISOBIT_VERSION="${PROJECT_VERSION}")
set_target_properties(isobit_cli PROPERTIES OUTPUT_NAME isobit RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
