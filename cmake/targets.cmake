# Makes the library gpumend_NAME from the sources in and below src/NAME.
function(gpumend_library name)
  cmake_parse_arguments(ARG "" "" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "_main\\.cpp$")
  add_library(gpumend_${name} STATIC ${sources})
  target_include_directories(gpumend_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(gpumend_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# Compiles text files into TARGET as `std::vector<TextFile> FUNCTION()`.
function(gpumend_embed target function)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE paths)
  add_custom_command(OUTPUT ${source} COMMAND embed ${source} ${function} ${ARGN} DEPENDS embed ${paths}
                     WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
  target_sources(${target} PRIVATE ${source})
endfunction()

# Makes the target linked::NAME, which is TARGET, or the archives that follow in a program that has the property
# GPUMEND_LEAN. Each shared library adds to a program's memory and to the time that it takes to start.
function(gpumend_linked name target)
  add_library(linked::${name} INTERFACE IMPORTED GLOBAL)
  set(lean "$<BOOL:$<TARGET_PROPERTY:GPUMEND_LEAN>>")
  set(archives)
  foreach(each ${ARGN})
    find_library(${each}_ARCHIVE lib${each}.a)
    if(NOT ${each}_ARCHIVE)
      set(lean 0)
    endif()
    list(APPEND archives ${${each}_ARCHIVE})
  endforeach()
  target_link_libraries(linked::${name} INTERFACE "$<$<NOT:${lean}>:${target}>")
  foreach(each ${archives})
    target_link_libraries(linked::${name} INTERFACE "$<${lean}:${each}>")
  endforeach()
endfunction()
