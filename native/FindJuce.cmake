# Finds JUCE and defines sidechain_juce_options, which every JUCE target links.
set(SIDECHAIN_JUCE_DIR "${PROJECT_SOURCE_DIR}/native/JUCE" CACHE PATH "A checkout of JUCE 7 or 8")

add_library(sidechain_juce_options INTERFACE)
target_compile_definitions(sidechain_juce_options INTERFACE
  JUCE_USE_CURL=0 JUCE_WEB_BROWSER=0 JUCE_DISPLAY_SPLASH_SCREEN=0
  JUCE_USE_XCURSOR=0 JUCE_USE_XINERAMA=0 JUCE_USE_XRANDR=0)

if(EXISTS "${SIDECHAIN_JUCE_DIR}/CMakeLists.txt")
  add_subdirectory("${SIDECHAIN_JUCE_DIR}" JUCE EXCLUDE_FROM_ALL)
else()
  find_package(JUCE CONFIG QUIET)
  if(NOT JUCE_FOUND OR JUCE_VERSION VERSION_LESS 7)
    message(FATAL_ERROR
      "Sidechain needs JUCE 7 or 8 and found none. Get it in one of these ways:\n"
      "  git submodule update --init --checkout native/JUCE    (in a clone of Sidechain)\n"
      "  sudo apt-get install juce-modules-source    (Debian, Ubuntu)\n"
      "  git clone --depth 1 --branch 8.0.12 https://github.com/juce-framework/JUCE.git\n"
      "    and give pip -Ccmake.define.SIDECHAIN_JUCE_DIR=/path/to/JUCE")
  endif()
  # Debian's JUCE leaves out its copies of these libraries.
  target_link_libraries(sidechain_juce_options INTERFACE png jpeg z)
endif()
