# frame.c as WebAssembly, for Node.js to run.
cmake_minimum_required(VERSION 3.16)
project(frame LANGUAGES C)
find_package(framelock REQUIRED)
add_executable(frame frame.c)
target_link_libraries(frame PRIVATE framelock::framelock)
