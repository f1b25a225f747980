# Defines framelock::framelock and framelock::static, each if its library is given. A browser has no shared
# libraries, so there both are the static one, with its JavaScript.
function(framelock_define_targets)
  cmake_parse_arguments(ARG "GLOBAL" "SHARED;IMPORT;STATIC;JS_LIBRARY" "INCLUDE;SYSTEM" ${ARGN})
  set(scope "")
  if(ARG_GLOBAL)
    set(scope GLOBAL)
  endif()

  if(ARG_SHARED AND NOT TARGET framelock::framelock)
    add_library(framelock::framelock SHARED IMPORTED ${scope})
    set_target_properties(framelock::framelock PROPERTIES
      IMPORTED_LOCATION "${ARG_SHARED}"
      INTERFACE_INCLUDE_DIRECTORIES "${ARG_INCLUDE}")
    get_filename_component(name "${ARG_SHARED}" NAME)
    if(WIN32)
      set_property(TARGET framelock::framelock PROPERTY IMPORTED_IMPLIB "${ARG_IMPORT}")
    elseif(APPLE)
      set_property(TARGET framelock::framelock PROPERTY IMPORTED_SONAME "@rpath/${name}")
    else()
      set_property(TARGET framelock::framelock PROPERTY IMPORTED_SONAME "${name}")
    endif()
  endif()

  if(ARG_STATIC AND NOT TARGET framelock::static)
    add_library(framelock::static STATIC IMPORTED ${scope})
    set_target_properties(framelock::static PROPERTIES
      IMPORTED_LOCATION "${ARG_STATIC}"
      INTERFACE_INCLUDE_DIRECTORIES "${ARG_INCLUDE}"
      INTERFACE_LINK_LIBRARIES "${ARG_SYSTEM}")
  endif()

  if(ARG_JS_LIBRARY AND NOT TARGET framelock::framelock)
    # Emscripten's own 64 KB is too little. This comes after the game's link options, and so overrides them.
    set(FRAMELOCK_STACK_SIZE "1MB" CACHE STRING "The stack of a program for a browser")
    set_target_properties(framelock::static PROPERTIES
      INTERFACE_LINK_OPTIONS "--js-library=${ARG_JS_LIBRARY};-sALLOW_MEMORY_GROWTH;-sSTACK_SIZE=${FRAMELOCK_STACK_SIZE}"
      INTERFACE_LINK_DEPENDS "${ARG_JS_LIBRARY}")
    add_library(framelock::framelock INTERFACE IMPORTED ${scope})
    set_property(TARGET framelock::framelock PROPERTY INTERFACE_LINK_LIBRARIES framelock::static)
  endif()
endfunction()
