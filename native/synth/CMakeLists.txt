# Windows: repairing a wheel does not look inside a .vst3, so it carries its own C++ runtime.
set(CMAKE_MSVC_RUNTIME_LIBRARY "MultiThreaded$<$<CONFIG:Debug>:Debug>")

# The bundled synth. Its engine uses no JUCE, and is the only part that needs to be fast.
add_library(synth_engine STATIC Channels.cpp Engine.cpp Oscillator.cpp Patch.cpp Voice.cpp)

# JUCE 7.0.5 does not know VST3_AUTO_MANIFEST, and skips it only in first place.
juce_add_plugin(synth
  VST3_AUTO_MANIFEST FALSE
  PRODUCT_NAME "Sidechain Synth"
  COMPANY_NAME Sidechain
  BUNDLE_ID org.sidechain.synth
  PLUGIN_MANUFACTURER_CODE Sdch
  PLUGIN_CODE Ssyn
  IS_SYNTH TRUE
  NEEDS_MIDI_INPUT TRUE
  FORMATS VST3)
target_sources(synth PRIVATE Plugin.cpp)
target_compile_definitions(synth PUBLIC JUCE_VST3_CAN_REPLACE_VST2=0)
target_link_libraries(synth PRIVATE synth_engine juce::juce_audio_processors PUBLIC sidechain_juce_options)

if(NOT MSVC)
  # These let loops with roots and comparisons vectorise; they reorder no arithmetic.
  target_compile_options(synth_engine PRIVATE -fno-math-errno -fno-trapping-math)
  target_compile_options(synth PUBLIC $<$<CONFIG:Release>:-O1> -ffunction-sections -fdata-sections)
  target_link_options(synth_VST3 PRIVATE
    "$<$<CONFIG:Release>:$<IF:$<PLATFORM_ID:Darwin>,LINKER:-dead_strip$<COMMA>-x,LINKER:--gc-sections$<COMMA>-s>>")
endif()

install(DIRECTORY "$<GENEX_EVAL:$<TARGET_PROPERTY:synth_VST3,JUCE_PLUGIN_ARTEFACT_FILE>>"
  DESTINATION sidechain/plugins/bundled USE_SOURCE_PERMISSIONS COMPONENT python)
