add_library(sidechain_host STATIC
  formats.cpp
  format_internals.cpp
  message_thread.cpp
  plugin.cpp
  plugin_audio.cpp
  plugin_parameters.cpp
  plugin_state.cpp
  watchdog.cpp)

target_link_libraries(sidechain_host PRIVATE sidechain_juce_options juce::juce_audio_processors juce::juce_audio_devices)
target_compile_definitions(sidechain_host PRIVATE
  JUCE_GLOBAL_MODULE_SETTINGS_INCLUDED=1 JUCE_STANDALONE_APPLICATION=0 JUCE_JACK=$<PLATFORM_ID:Linux>
  JUCE_PLUGINHOST_VST3=1 JUCE_PLUGINHOST_LV2=1 JUCE_PLUGINHOST_AU=$<PLATFORM_ID:Darwin>)

# format_internals.cpp compiles this module's main source in its place.
set(module ${JUCE_MODULES_DIR}/juce_audio_processors/juce_audio_processors)
set_source_files_properties(${module}.cpp ${module}.mm PROPERTIES HEADER_FILE_ONLY ON)
if(APPLE)
  enable_language(OBJCXX)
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
