# The misbehaving plugins: one library on the bare VST3 interfaces, copied into several bundles. Linux only.
file(GLOB vst3_sdk "${JUCE_MODULES_DIR}/juce_audio_processors*/format_types/VST3_SDK")
file(GLOB behaviours CONFIGURE_DEPENDS behaviours/*.cpp)

add_library(misbehaving MODULE Component.cpp Factory.cpp ${behaviours})
target_include_directories(misbehaving SYSTEM PRIVATE ${vst3_sdk})
target_compile_options(misbehaving PRIVATE -O1 -Wall -Wextra -Wno-deprecated-declarations)
target_link_options(misbehaving PRIVATE -Wl,--no-undefined)
find_package(Threads REQUIRED)
target_link_libraries(misbehaving PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

set(contents "${PROJECT_BINARY_DIR}/test-plugins/Misbehaving.vst3/Contents")
set(platform "${CMAKE_SYSTEM_PROCESSOR}-linux")
set_target_properties(misbehaving PROPERTIES
  PREFIX "" OUTPUT_NAME Misbehaving LIBRARY_OUTPUT_DIRECTORY "${contents}/${platform}")

foreach(name CrashAtOpen HangAtOpen CrashAtCreate HangAtCreate CrashAtLoad HangAtLoad
             CrashAtActivate HangAtActivate CrashAtExit HangAtExit PrintAtOpen)
  add_custom_command(TARGET misbehaving POST_BUILD VERBATIM
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:misbehaving>
            "${PROJECT_BINARY_DIR}/bad-plugins/${name}.vst3/Contents/${platform}/${name}.so")
endforeach()

# localedef fails over the categories that the file leaves out, and still writes the one that it defines.
file(MAKE_DIRECTORY "${contents}/Resources")
execute_process(COMMAND localedef -c -i "${CMAKE_CURRENT_SOURCE_DIR}/comma.locale" "${contents}/Resources/comma"
  OUTPUT_QUIET ERROR_QUIET)
