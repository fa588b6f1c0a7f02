cmake_minimum_required(VERSION 3.16)
project(saxpy C)

find_package(cuvee 0.1 REQUIRED)

add_executable(saxpy saxpy.c)
target_link_libraries(saxpy cuvee::cuvee)

add_executable(saxpy_static saxpy.c)
target_link_libraries(saxpy_static cuvee::static)
