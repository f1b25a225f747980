# Duel for a page. Build it with emcmake against the SDK for Emscripten; the folder `site` then has all that is served.
cmake_minimum_required(VERSION 3.16)
project(duel LANGUAGES CXX)
find_package(framelock REQUIRED)

add_executable(duel main.cpp)
set_target_properties(duel PROPERTIES RUNTIME_OUTPUT_DIRECTORY site)
target_compile_features(duel PRIVATE cxx_std_17)
target_compile_options(duel PRIVATE -Wall -Wextra -Wconversion -Wshadow -Werror)
target_link_libraries(duel PRIVATE framelock::framelock embind)
target_link_options(duel PRIVATE --no-entry -sEXPORT_ES6 -sENVIRONMENT=web -sDYNAMIC_EXECUTION=0)

foreach(file index.html style.css page.js input.js view.js storage.js)
  configure_file(${file} site/${file} COPYONLY)
endforeach()
