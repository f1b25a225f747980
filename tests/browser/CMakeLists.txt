# The programs of the browser tests, built with emcmake against the SDK.
cmake_minimum_required(VERSION 3.16)
project(browser_tests LANGUAGES C CXX)
find_package(framelock REQUIRED)
add_compile_options(-Wall -Wextra -Werror)

add_executable(game game.cpp)
target_compile_features(game PRIVATE cxx_std_17)
target_link_libraries(game PRIVATE framelock::framelock)

add_executable(limits limits.c)
target_link_libraries(limits PRIVATE framelock::framelock)

# What the library adds to a page is the difference between these two. The second keeps every function.
add_executable(empty empty.c)
add_executable(whole empty.c)
file(STRINGS "${framelock_PREFIX}/include/framelock.h" declarations REGEX "^[A-Za-z].*framelock_[a-z_]+\\(")
string(REGEX MATCHALL "framelock_[a-z_]+" functions "${declarations}")
list(JOIN functions ",_" functions)
target_link_options(whole PRIVATE "-sEXPORTED_FUNCTIONS=_main,_${functions}")
target_link_libraries(whole PRIVATE framelock::framelock)
