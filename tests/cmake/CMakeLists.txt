# A game's own project: a C program on the static library, and a C++ one on the shared.
cmake_minimum_required(VERSION 3.16)
project(game C CXX)

if(FRAMELOCK_GIT)
  include(FetchContent)
  FetchContent_Declare(framelock GIT_REPOSITORY "${FRAMELOCK_GIT}" GIT_TAG main)
  FetchContent_MakeAvailable(framelock)
else()
  find_package(framelock 0.1 REQUIRED)
endif()

add_executable(in_c first_match.c)
target_link_libraries(in_c PRIVATE framelock::static)

add_executable(in_cpp first_match.cpp)
target_compile_features(in_cpp PRIVATE cxx_std_17)
target_link_libraries(in_cpp PRIVATE framelock::framelock)
