cmake_minimum_required(VERSION 3.18)
project(taladb CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
get_filename_component(PACKAGE_DIR "${CMAKE_CURRENT_SOURCE_DIR}/.." ABSOLUTE)

find_package(ReactAndroid REQUIRED CONFIG)
find_package(fbjni REQUIRED CONFIG)

# Linked by name, so that the app never records this machine's path to it.
add_library(taladb_uniffi SHARED IMPORTED)
set_target_properties(taladb_uniffi PROPERTIES
  IMPORTED_LOCATION "${PACKAGE_DIR}/native/android/${ANDROID_ABI}/libtaladb_uniffi.so"
  IMPORTED_NO_SONAME ON)

add_library(taladb SHARED
  src/main/cpp/TalaDBModule.cpp
  "${PACKAGE_DIR}/cpp/TalaDBBindings.cpp"
  "${PACKAGE_DIR}/cpp/TalaDBInstaller.cpp"
  "${PACKAGE_DIR}/cpp/generated/taladb.cpp")
target_include_directories(taladb PRIVATE "${PACKAGE_DIR}/cpp")
target_compile_options(taladb PRIVATE -fexceptions -frtti)
# Google Play requires 16 KB pages, which the NDK assumes only from r28.
target_link_options(taladb PRIVATE "-Wl,-z,max-page-size=16384")
target_link_libraries(taladb PRIVATE
  ReactAndroid::jsi ReactAndroid::reactnative fbjni::fbjni taladb_uniffi)
