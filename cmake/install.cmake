# Install rules, the files for find_package and pkg-config, and CPack.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(isobit_package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/isobit)
set(isobit_generated ${PROJECT_BINARY_DIR}/package)

# A static library leaves its own dependencies to whoever links it. Each is sorted here: one from the system must be
# found again, one that was downloaded is installed with us, and one that is only headers is not needed.
# Adds to isobit_find_commands and isobit_debian_packages, and sets pc_requires and pc_libraries.
function(isobit_export_dependencies target)
  # A newer major release of fmt has other symbols.
  string(REGEX MATCH "^[0-9]+" fmt_major "${fmt_VERSION}")
  math(EXPR fmt_next "0${fmt_major} + 1")
  # By target: the arguments of find_package, the pkg-config name, and the Debian package.
  set(known_fmt::fmt "fmt ${fmt_major}...<${fmt_next}" fmt libfmt-dev)
  set(known_ZLIB::ZLIB ZLIB zlib zlib1g-dev)
  set(known_PNG::PNG PNG libpng libpng-dev)
  set(known_JPEG::JPEG JPEG libjpeg libjpeg-dev)
  set(known_pugixml::pugixml pugixml pugixml libpugixml-dev)

  set(links "")
  set(pc_requires "")
  set(pc_libraries "")
  get_target_property(items ${target} INTERFACE_LINK_LIBRARIES)
  if(NOT items)
    set(items "")
  endif()
  foreach(item IN LISTS items)
    string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" name "${item}")
    if(name MATCHES "^::@" OR name MATCHES "^isobit::")
      # CMake's own marker for a link made in another folder, or our other library.
    elseif(name STREQUAL "Threads::Threads")
      list(APPEND isobit_find_commands "find_dependency(Threads)")
      list(APPEND pc_libraries -pthread)
    elseif(name MATCHES "^[-/]")
      list(APPEND pc_libraries ${name})
    elseif(NOT TARGET ${name} AND name MATCHES "^[A-Za-z0-9_]+$")
      list(APPEND pc_libraries -l${name})
    elseif(TARGET ${name})
      get_target_property(type ${name} TYPE)
      get_target_property(imported ${name} IMPORTED)
      get_target_property(downloaded ${name} ISOBIT_DOWNLOADED)
      if(name STREQUAL "nlohmann_json::nlohmann_json")
        set(item "$<BUILD_INTERFACE:${item}>")
      elseif((downloaded OR NOT imported) AND type STREQUAL "STATIC_LIBRARY")
        string(REGEX REPLACE "::.*" "" archive isobit_${name})
        string(TOLOWER ${archive} archive)
        install(FILES $<TARGET_FILE:${name}> DESTINATION ${CMAKE_INSTALL_LIBDIR} RENAME lib${archive}.a
          COMPONENT development)
        set(folder ${CMAKE_INSTALL_LIBDIR})
        cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY "$<INSTALL_PREFIX>")
        set(item "$<BUILD_INTERFACE:${item}>" "$<INSTALL_INTERFACE:${folder}/lib${archive}.a>")
        list(APPEND pc_libraries -l${archive})
      elseif(DEFINED known_${name})
        list(GET known_${name} 0 package)
        list(GET known_${name} 1 module)
        list(GET known_${name} 2 debian_package)
        list(APPEND isobit_find_commands "find_dependency(${package})")
        list(APPEND pc_requires ${module})
        list(APPEND isobit_debian_packages ${debian_package})
      else()
        message(FATAL_ERROR "${target} links ${name}, which cmake/install.cmake must be told how to find.")
      endif()
    endif()
    list(APPEND links ${item})
  endforeach()
  set_target_properties(${target} PROPERTIES INTERFACE_LINK_LIBRARIES "${links}")
  foreach(result IN ITEMS isobit_find_commands isobit_debian_packages pc_requires pc_libraries)
    list(REMOVE_DUPLICATES ${result})
    set(${result} "${${result}}" PARENT_SCOPE)
  endforeach()
endfunction()

# The way from one installed folder to another, so that the whole tree can be moved.
function(isobit_relative_folder result from to)
  cmake_path(ABSOLUTE_PATH from BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  cmake_path(ABSOLUTE_PATH to BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  cmake_path(RELATIVE_PATH to BASE_DIRECTORY ${from} OUTPUT_VARIABLE relative)
  set(${result} ${relative} PARENT_SCOPE)
endfunction()

function(isobit_prepare_library target export_name)
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${export_name}
    EXCLUDE_FROM_ALL OFF
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    INSTALL_RPATH_USE_LINK_PATH ON)
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
endfunction()

# Installs `target` as isobit::`export_name`, and for pkg-config as `pc_name`, which needs the modules that follow.
macro(isobit_install_library target export_name pc_name description)
  isobit_prepare_library(${target} ${export_name})
  isobit_export_dependencies(${target})
  install(TARGETS ${target} EXPORT ${isobit_export_set}
    ARCHIVE COMPONENT development
    LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

  set(pc_name ${pc_name})
  set(pc_description ${description})
  string(JOIN ", " pc_requires ${ARGN} ${pc_requires})
  string(JOIN " " pc_libraries -l${target} ${pc_libraries})
  isobit_relative_folder(pc_include_folder ${CMAKE_INSTALL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_INCLUDEDIR})
  configure_file(${PROJECT_SOURCE_DIR}/cmake/isobit.pc.in ${isobit_generated}/${pc_name}.pc @ONLY)
  install(FILES ${isobit_generated}/${pc_name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)
endmacro()

set(isobit_export_set isobit_targets)
set(isobit_find_commands "")
set(isobit_debian_packages "")
isobit_install_library(isobit isobit isobit "${PROJECT_DESCRIPTION}")
isobit_install_library(isobit_diagnose diagnose isobit-diagnose "Why a GPU does not work, and what it is doing" isobit)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/isobit TYPE INCLUDE COMPONENT development)

list(JOIN isobit_find_commands "\n" isobit_core_find_commands)

# In files of its own, so that a program which only computes can find Isobit on a machine without the codecs.
if(ISOBIT_BUILD_MEDIA)
  set(isobit_export_set isobit_media_targets)
  set(isobit_find_commands "")
  isobit_install_library(isobit_media media isobit-media "Pictures, SVG, video and OpenGL for Isobit" isobit)
  list(JOIN isobit_find_commands "\n" isobit_find_commands)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/isobit-media.cmake.in ${isobit_generated}/isobit-media.cmake @ONLY)
  install(FILES ${isobit_generated}/isobit-media.cmake DESTINATION ${isobit_package_folder} COMPONENT development)
  install(EXPORT isobit_media_targets NAMESPACE isobit:: FILE isobit-media-targets.cmake
    DESTINATION ${isobit_package_folder} COMPONENT development)
endif()

# Exported apart, so that only a project which asks for the component needs MPI.
if(TARGET isobit_mpi)
  isobit_prepare_library(isobit_mpi mpi)
  install(TARGETS isobit_mpi EXPORT isobit_mpi_targets
    ARCHIVE COMPONENT development
    LIBRARY COMPONENT runtime NAMELINK_COMPONENT development)
  install(EXPORT isobit_mpi_targets NAMESPACE isobit:: FILE isobit-mpi-targets.cmake
    DESTINATION ${isobit_package_folder} COMPONENT development)
endif()

configure_package_config_file(${PROJECT_SOURCE_DIR}/cmake/isobit-config.cmake.in ${isobit_generated}/isobit-config.cmake
  INSTALL_DESTINATION ${isobit_package_folder} NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(${isobit_generated}/isobit-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${isobit_generated}/isobit-config.cmake ${isobit_generated}/isobit-config-version.cmake
  DESTINATION ${isobit_package_folder} COMPONENT development)
install(EXPORT isobit_targets NAMESPACE isobit:: FILE isobit-targets.cmake DESTINATION ${isobit_package_folder}
  COMPONENT development)

install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
  TYPE DOC COMPONENT runtime)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC COMPONENT runtime)

if(ISOBIT_BUILD_CLI)
  set_target_properties(isobit_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  if(BUILD_SHARED_LIBS)
    isobit_relative_folder(isobit_way_to_libraries ${CMAKE_INSTALL_BINDIR} ${CMAKE_INSTALL_LIBDIR})
    set_property(TARGET isobit_cli APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${isobit_way_to_libraries}")
  endif()
  install(TARGETS isobit_cli RUNTIME COMPONENT runtime)
  set(completions ${PROJECT_BINARY_DIR}/cli/completion)
  if(NOT CMAKE_CROSSCOMPILING)
    install(FILES ${completions}.bash RENAME isobit
      DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT runtime)
    # Under /usr, Debian's zsh looks only in the second.
    foreach(folder IN ITEMS site-functions vendor-completions)
      install(FILES ${completions}.zsh RENAME _isobit DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${folder} COMPONENT runtime)
    endforeach()
    install(FILES ${completions}.fish RENAME isobit.fish
      DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d COMPONENT runtime)
  endif()
endif()

# CPack writes to the top of the build tree, which is not ours in another project.
if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  find_program(ISOBIT_DPKG_SHLIBDEPS dpkg-shlibdeps)
  if(ISOBIT_DPKG_SHLIBDEPS)
    list(APPEND CPACK_GENERATOR DEB)
  endif()
  set(CPACK_SOURCE_GENERATOR "")
  set(CPACK_PACKAGE_VENDOR "The Isobit project")
  set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR} CACHE STRING "The maintainer that packages name")
  set(CPACK_PACKAGE_DESCRIPTION "The isobit command, and the C++ libraries with their headers.")
  set(CPACK_PACKAGE_FILE_NAME isobit-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  list(JOIN isobit_debian_packages ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ocl-icd-libopencl1, ffmpeg")
  include(CPack)
endif()
