# Strict arithmetic and warnings for one of our own targets. All of it is private, so that nothing leaks to consumers.
function(isobit_compile_options target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE
    -fno-fast-math -ffp-contract=off
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
    $<$<BOOL:${ISOBIT_WARNINGS_AS_ERRORS}>:-Werror>
    # Clang warns about a call inside libstdc++ 12's own stable_partition.
    $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
  # In a project with no build type or Debug, an inline function such as std::isnan would stay a call, and the linker
  # could answer it with the project's own copy, compiled with -ffast-math.
  if(NOT CMAKE_CXX_FLAGS MATCHES "(^| )-O")
    target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O2>)
    if(NOT PROJECT_IS_TOP_LEVEL)
      target_compile_options(${target} PRIVATE $<$<CONFIG:Debug>:-O2>)
    endif()
  endif()
endfunction()
