cmake_minimum_required(VERSION 3.16)
project(client C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(telemetry REQUIRED IMPORTED_TARGET telemetry)

add_executable(producer producer.c)
target_link_libraries(producer PkgConfig::telemetry)
