# An ordinary project, which asks for machine code alone and knows nothing of cuvee.
cmake_minimum_required(VERSION 3.24)
project(ordinary C CXX)
set(CMAKE_CUDA_ARCHITECTURES native)
enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)

add_executable(whole ../sources/main.cu)
target_compile_definitions(whole PRIVATE "GREETING=\"good day\"")

add_library(twice STATIC ../sources/twice.cu)
add_executable(split ../sources/main.cu)
target_compile_definitions(split PRIVATE SPLIT)
target_link_libraries(split twice)
set_target_properties(twice split PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_ARCHITECTURES "75-real;86-real")

add_executable(driver ../sources/driver.c)
target_link_libraries(driver CUDA::cudart CUDA::cuda_driver)
