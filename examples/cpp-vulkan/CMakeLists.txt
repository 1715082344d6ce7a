cmake_minimum_required(VERSION 3.16)
project(example LANGUAGES CXX)

find_package(Vulkan REQUIRED)
add_subdirectory(third_party/ops)

add_executable(example main.cpp)
target_compile_features(example PRIVATE cxx_std_17)
target_link_libraries(example PRIVATE ops Vulkan::Vulkan)
