# shadergen_add_library(<target> SOURCES <dir>... [NAME <name>] [SHARDS <count>] [COMPRESS]
#                       [OPTIONS <flag of `shadergen build`>...])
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

# The hints lead from site-packages to the scripts of the same environment.
find_program(SHADERGEN_EXECUTABLE shadergen REQUIRED
  HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../../../bin" "${CMAKE_CURRENT_LIST_DIR}/../../../../Scripts")

function(shadergen_add_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "COMPRESS" "NAME;SHARDS" "SOURCES;OPTIONS")
  if(NOT arg_SOURCES OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: shadergen_add_library(<target> SOURCES <dir>... "
                        "[NAME <name>] [SHARDS <count>] [COMPRESS] [OPTIONS <flag>...])")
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

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}_generated")
  set(stem "${folder}/${arg_NAME}")
  set(generated "${stem}.cpp" "${stem}.h" "${stem}_constants.h" "${stem}_ops.h" "${stem}_vulkan.h"
                "${stem}_run.h" "${stem}_device.h")
  if(arg_SHARDS GREATER 0)
    math(EXPR last "${arg_SHARDS} - 1")
    foreach(shard RANGE ${last})
      list(APPEND generated "${stem}_spirv_${shard}.cpp")
    endforeach()
  endif()

  # A depfile cannot name a settings or tuning file that does not exist yet.
  file(GLOB optional CONFIGURE_DEPENDS "shadergen.toml" "pyproject.toml" "shadergen.tuning.json")

  # The rule's output is a stamp, because shadergen leaves unchanged files untouched.
  add_custom_command(
    OUTPUT "${folder}.stamp"
    BYPRODUCTS ${generated}
    COMMAND "${SHADERGEN_EXECUTABLE}" build ${arg_OPTIONS} -o "${folder}" --name ${arg_NAME}
            --cpp-shards ${arg_SHARDS} ${compress}
            --depfile "${folder}.d" --depfile-target "${folder}.stamp" -- ${arg_SOURCES}
    COMMAND "${CMAKE_COMMAND}" -E touch "${folder}.stamp"
    DEPENDS "${SHADERGEN_EXECUTABLE}" ${optional}
    DEPFILE "${folder}.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Building the shaders of ${target}"
    VERBATIM)

  add_library(${target} STATIC "${folder}.stamp" ${generated})
  target_include_directories(${target} PUBLIC "${folder}")
  target_compile_features(${target} PUBLIC cxx_std_17)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  if(arg_COMPRESS)
    find_package(ZLIB REQUIRED)
    target_link_libraries(${target} PRIVATE ZLIB::ZLIB)
  endif()
endfunction()

cmake_policy(POP)
