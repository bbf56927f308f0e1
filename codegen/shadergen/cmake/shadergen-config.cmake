# shadergen_add_library(<target> SOURCES <dir>... [NAME <name>] [SHARDS <count>] [COMPRESS] [ARRAYS]
#                       [EXTRA_OUTPUTS <name>...] [OPTIONS <flag of `shadergen build`>...])
#
# Makes a static library of the registry. Set SHADERGEN_EXECUTABLE to choose the program.

if(CMAKE_VERSION VERSION_LESS 3.20)
  message(FATAL_ERROR "shadergen needs CMake 3.20 or newer, for depfiles")
endif()
if(CMAKE_VERSION VERSION_LESS 3.21 AND CMAKE_GENERATOR MATCHES "^(Visual Studio|Xcode)")
  message(FATAL_ERROR "shadergen needs CMake 3.21 or newer, for depfiles with ${CMAKE_GENERATOR}")
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.20)

# The hints lead from site-packages to the scripts of the same environment. The program runs on
# the host, so a cross-compiler's root is not searched.
find_program(SHADERGEN_EXECUTABLE shadergen REQUIRED NO_CMAKE_FIND_ROOT_PATH
  HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../../../bin" "${CMAKE_CURRENT_LIST_DIR}/../../../../Scripts")

function(shadergen_add_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "COMPRESS;ARRAYS" "NAME;SHARDS" "SOURCES;EXTRA_OUTPUTS;OPTIONS")
  if(NOT arg_SOURCES OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: shadergen_add_library(<target> SOURCES <dir>... "
                        "[NAME <name>] [SHARDS <count>] [COMPRESS] [ARRAYS] "
                        "[EXTRA_OUTPUTS <name>...] [OPTIONS <flag>...])")
  endif()
  if(NOT DEFINED arg_NAME)
    set(arg_NAME shader_registry)
  endif()
  if(NOT DEFINED arg_SHARDS)
    set(arg_SHARDS 8)
  endif()
  set(compress --no-compress)
  if(arg_COMPRESS)
    set(compress --compress)
  endif()

  # The files must be known now, so the settings file has no say in which there are.
  list(JOIN arg_OPTIONS " " options)
  string(REGEX MATCHALL "--emit[= ][^ ]+" emit "${options}")
  list(TRANSFORM emit REPLACE "--emit." "")
  list(JOIN emit "," emit)
  if(NOT emit)
    set(emit python,cpp,sources,spirv)
  endif()
  string(REPLACE "," ";" outputs "${emit}")
  set(arrays "")
  if(arg_ARRAYS OR "--arrays" IN_LIST arg_OPTIONS OR "arrays" IN_LIST outputs)
    set(arrays --arrays)
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}_generated")
  set(stem "${folder}/${arg_NAME}")
  list(TRANSFORM arg_EXTRA_OUTPUTS PREPEND "${folder}/" OUTPUT_VARIABLE generated)
  list(APPEND generated "${folder}/manifest.json")
  set(sharded "")
  if("cpp" IN_LIST outputs)
    list(APPEND generated "${stem}.cpp" "${stem}.h" "${stem}_constants.h" "${stem}_ops.h"
                          "${stem}_vulkan.h" "${stem}_run.h" "${stem}_device.h")
    list(APPEND sharded spirv)
  endif()
  if(arrays)
    list(APPEND generated "${stem}_arrays.cpp" "${stem}_arrays.h")
    list(APPEND sharded arrays)
  endif()
  if(arg_SHARDS GREATER 0)
    math(EXPR last "${arg_SHARDS} - 1")
    foreach(kind IN LISTS sharded)
      foreach(shard RANGE ${last})
        list(APPEND generated "${stem}_${kind}_${shard}.cpp")
      endforeach()
    endforeach()
  endif()

  # A depfile cannot name a settings or tuning file that does not exist yet.
  file(GLOB optional CONFIGURE_DEPENDS "shadergen.toml" "pyproject.toml" "shadergen.tuning.json")

  # The rule's output is a stamp, because shadergen leaves unchanged files untouched. It has the
  # time of the start, so a file that is saved meanwhile is newer. The stamps have a folder to
  # themselves, since a rename changes the folder's time, and the binary folder may be an input.
  set(stamps "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}_shadergen")
  set(build "${SHADERGEN_EXECUTABLE}" build ${arg_OPTIONS} -o "${folder}" --name ${arg_NAME}
            --cpp-shards ${arg_SHARDS} ${compress} ${arrays} --emit ${emit}
            --depfile "${folder}.d" --depfile-target "${stamps}/built.stamp" -- ${arg_SOURCES})
  add_custom_command(
    OUTPUT "${stamps}/built.stamp"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${stamps}"
    COMMAND "${CMAKE_COMMAND}" -E touch "${stamps}/started.stamp"
    COMMAND ${build}
    COMMAND "${CMAKE_COMMAND}" -E rename "${stamps}/started.stamp" "${stamps}/built.stamp"
    DEPENDS "${SHADERGEN_EXECUTABLE}" ${optional}
    DEPFILE "${folder}.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Building the shaders of ${target}"
    VERBATIM)

  # Ninja dates a rule by its newest product, so the files need a rule of their own. It builds
  # only if one of them is missing.
  add_custom_command(
    OUTPUT "${stamps}/present.stamp"
    BYPRODUCTS ${generated}
    COMMAND "${CMAKE_COMMAND}" -E md5sum ${generated} > "${stamps}/present.stamp" || ${build}
    DEPENDS "${stamps}/built.stamp"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Checking the generated sources of ${target}"
    VERBATIM)

  add_library(${target} STATIC "${stamps}/present.stamp" ${generated})
  target_include_directories(${target} PUBLIC "${folder}")
  target_compile_features(${target} PUBLIC cxx_std_17)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON LINKER_LANGUAGE CXX)
  if(arg_COMPRESS AND "cpp" IN_LIST outputs)
    find_package(ZLIB REQUIRED)
    target_link_libraries(${target} PRIVATE ZLIB::ZLIB)
  endif()
endfunction()

cmake_policy(POP)
