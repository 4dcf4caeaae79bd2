# Copies into a wheel the shared libraries that `module` and `command` need, with their licences where Debian keeps them.

cmake_policy(VERSION 3.22)

# What the manylinux standard lets a wheel expect of any system.
set(everywhere "^ld-linux" "^lib(c|m|mvec|dl|rt|pthread|resolv|util|gcc_s|stdc\\+\\+|atomic|z)\\.so")
file(GET_RUNTIME_DEPENDENCIES MODULES ${module} EXECUTABLES ${command}
  RESOLVED_DEPENDENCIES_VAR libraries PRE_EXCLUDE_REGEXES ${everywhere})

set(folder $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/isobit/lib)
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  file(REAL_PATH ${library} real)
  # A wheel cannot hold links, so the file takes the name by which it is loaded.
  file(MAKE_DIRECTORY ${folder})
  file(COPY_FILE ${real} ${folder}/${name})

  cmake_path(GET real FILENAME real_name)
  execute_process(COMMAND dpkg-query --search "*/${real_name}" OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:]+" owner "${owner}")
  if(owner AND EXISTS /usr/share/doc/${owner}/copyright)
    file(COPY_FILE /usr/share/doc/${owner}/copyright ${folder}/${name}.copyright)
  endif()
endforeach()
