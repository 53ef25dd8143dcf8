# Configured by ../build-host.mjs, which passes every path.
cmake_minimum_required(VERSION 3.18)
project(jsi-host CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O${OPTIMIZATION} -DNDEBUG")
set(REACT_COMMON "${REACT_NATIVE_DIR}/ReactCommon")

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl)

file(GLOB GLUE CONFIGURE_DEPENDS "${TALADB_DIR}/cpp/*.cpp")
set(HOST main.cpp App.cpp EventLoop.cpp Http.cpp)
set_source_files_properties(${GLUE} ${HOST} PROPERTIES COMPILE_OPTIONS "-Wall;-Werror")

add_executable(jsi-host ${HOST} ${GLUE}
  "${TALADB_DIR}/cpp/generated/taladb.cpp"
  "${REACT_COMMON}/jsi/jsi/jsi.cpp")
target_include_directories(jsi-host PRIVATE "${TALADB_DIR}/cpp")
target_include_directories(jsi-host SYSTEM PRIVATE
  "${REACT_COMMON}" "${REACT_COMMON}/jsi" "${REACT_COMMON}/callinvoker")
target_link_libraries(jsi-host PRIVATE
  "${RUST_LIBRARY}" PkgConfig::CURL Threads::Threads ${CMAKE_DL_LIBS})

if(HERMES_BUILD_DIR)
  pkg_check_modules(ICU REQUIRED IMPORTED_TARGET icu-uc icu-i18n)
  # Only some configurations of Hermes use it.
  file(GLOB BOOST_CONTEXT "${HERMES_BUILD_DIR}/external/boost/*/libs/context/libboost_context.a")
  target_sources(jsi-host PRIVATE EngineHermes.cpp)
  target_include_directories(jsi-host SYSTEM PRIVATE
    "${HERMES_SOURCE_DIR}/API" "${HERMES_SOURCE_DIR}/public")
  target_link_libraries(jsi-host PRIVATE
    "${HERMES_BUILD_DIR}/lib/libhermesvm_a.a" ${BOOST_CONTEXT} PkgConfig::ICU)
else()
  pkg_check_modules(JSC REQUIRED IMPORTED_TARGET javascriptcoregtk-4.1)
  target_sources(jsi-host PRIVATE EngineJsc.cpp "${PATCHED_JSC_RUNTIME}")
  target_include_directories(jsi-host SYSTEM PRIVATE "${REACT_COMMON}/jsc")
  target_link_libraries(jsi-host PRIVATE PkgConfig::JSC)
endif()

if(EXTENSION_DIR)
  set_source_files_properties(App.cpp PROPERTIES COMPILE_DEFINITIONS WITH_EXTENSION)
  add_subdirectory("${EXTENSION_DIR}" extension)
endif()
