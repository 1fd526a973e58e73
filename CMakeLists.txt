cmake_minimum_required(VERSION 3.22)
project(sidechain VERSION ${SKBUILD_PROJECT_VERSION} LANGUAGES C CXX)

option(SIDECHAIN_TEST_PLUGIN "Also build the misbehaving plugin that the tests load" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# The host and each plugin carry their own JUCE; visible symbols would let one call into the other's.
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

if(APPLE)
  enable_language(OBJCXX)  # here, because the binding links the host's Objective-C++
  set(CMAKE_OBJCXX_VISIBILITY_PRESET hidden)
elseif(MSVC)
  add_compile_options(/utf-8)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_C_COMPILER_LAUNCHER ${CCACHE})
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

include(native/FindJuce.cmake)
include(native/Cython.cmake)

add_subdirectory(native/host)
add_subdirectory(native/synth)
if(SIDECHAIN_TEST_PLUGIN AND CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_subdirectory(tests/plugin)
endif()

sidechain_cython_module(sidechain/plugins/host/_juce.pyx CXX)
target_link_libraries(_juce PRIVATE sidechain_host)

file(GLOB kernels CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} sidechain/*/_*.pyx)
foreach(kernel IN LISTS kernels)
  sidechain_cython_module(${kernel} C)
endforeach()

install(DIRECTORY migrations DESTINATION sidechain/store COMPONENT python PATTERN __pycache__ EXCLUDE)
