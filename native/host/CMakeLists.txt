add_library(sidechain_host STATIC
  device.cpp
  formats.cpp
  format_internals.cpp
  message_thread.cpp
  panel.cpp
  player.cpp
  plugin.cpp
  plugin_audio.cpp
  plugin_parameters.cpp
  plugin_state.cpp
  sequencer.cpp
  watchdog.cpp
  window.cpp)

target_link_libraries(sidechain_host PRIVATE sidechain_juce_options juce::juce_audio_processors juce::juce_audio_devices)
target_compile_definitions(sidechain_host PRIVATE
  JUCE_GLOBAL_MODULE_SETTINGS_INCLUDED=1 JUCE_STANDALONE_APPLICATION=0 JUCE_JACK=$<PLATFORM_ID:Linux>
  JUCE_PLUGINHOST_VST3=1 JUCE_PLUGINHOST_LV2=1 JUCE_PLUGINHOST_AU=$<PLATFORM_ID:Darwin>)

# format_internals.cpp compiles this module's main source in its place.
set(module ${JUCE_MODULES_DIR}/juce_audio_processors/juce_audio_processors)
set_source_files_properties(${module}.cpp ${module}.mm PROPERTIES HEADER_FILE_ONLY ON)
# From JUCE 8.0.11 on, this second module compiles the LV2 host too.
set_source_files_properties(${JUCE_MODULES_DIR}/juce_audio_processors_headless/juce_audio_processors_headless.cpp
  ${JUCE_MODULES_DIR}/juce_audio_processors_headless/juce_audio_processors_headless.mm
  PROPERTIES COMPILE_OPTIONS "$<IF:$<CXX_COMPILER_ID:MSVC>,/FI,-include>${CMAKE_CURRENT_SOURCE_DIR}/lv2_worker.h")
set_source_files_properties(${JUCE_MODULES_DIR}/juce_audio_devices/juce_audio_devices.cpp
  PROPERTIES COMPILE_DEFINITIONS JUCE_JACK_CLIENT_NAME="Sidechain")
if(APPLE)
  set_source_files_properties(format_internals.cpp PROPERTIES LANGUAGE OBJCXX)
  target_link_libraries(sidechain_host PUBLIC "-framework CoreAudioKit" "-framework AudioUnit")
endif()

# The binding reads LV2 descriptions with the lilv that JUCE compiles in.
target_include_directories(sidechain_host PUBLIC . $<TARGET_PROPERTY:juce_lilv_headers,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(sidechain_host INTERFACE LILV_STATIC)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  # A plugin that uses the system's lilv must not bind to ours.
  target_link_options(sidechain_host INTERFACE -Wl,--exclude-libs,ALL -Wl,--gc-sections)
  target_compile_options(sidechain_host PRIVATE -ffunction-sections -fdata-sections)
endif()
