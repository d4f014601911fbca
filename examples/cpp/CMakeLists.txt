cmake_minimum_required(VERSION 3.22)
project(train_and_translate LANGUAGES CXX)

find_package(pentad 0.1 REQUIRED)
add_executable(train_and_translate train_and_translate.cc)
target_link_libraries(train_and_translate PRIVATE pentad::pentad)
