find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)

# Compiles one .pyx (a path from the project's root) as C or CXX, and installs it in that file's package.
function(sidechain_cython_module pyx language)
  cmake_path(GET pyx STEM name)
  cmake_path(GET pyx PARENT_PATH package)
  if(language STREQUAL CXX)
    set(generated ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
    set(flags --cplus)
  else()
    set(generated ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
  endif()
  add_custom_command(
    OUTPUT ${generated}
    COMMAND Python::Interpreter -m cython -3 ${flags} -I ${PROJECT_SOURCE_DIR} --depfile
            ${PROJECT_SOURCE_DIR}/${pyx} -o ${generated}
    DEPENDS ${PROJECT_SOURCE_DIR}/${pyx}
    DEPFILE ${generated}.dep
    VERBATIM)
  python_add_library(${name} MODULE ${generated} WITH_SOABI)
  install(TARGETS ${name} DESTINATION ${package} COMPONENT python)
endfunction()
