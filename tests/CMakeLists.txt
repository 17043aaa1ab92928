# One program per tests/FOLDER/NAME_test.c, called FOLDER_NAME. Other sources in a folder are shared by its programs.
file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(tengra_test_support STATIC ${support})
target_include_directories(tengra_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(tengra_test_support PUBLIC TG_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                      TG_BINARY_DIR="${PROJECT_BINARY_DIR}")
target_compile_definitions(tengra_test_support PRIVATE TG_SANITIZED=$<BOOL:${TENGRA_SANITIZE}>)
target_link_libraries(tengra_test_support PUBLIC tengra_runtime_layer PkgConfig::CHECK)

function(tengra_test_folder folder)
  file(GLOB_RECURSE shared CONFIGURE_DEPENDS ${folder}/*.c)
  set(tests ${shared})
  list(FILTER tests INCLUDE REGEX "_test\\.c$")
  list(FILTER shared EXCLUDE REGEX "(_test|/main)\\.c$")
  set(libraries tengra_test_support ${ARGN})
  if(shared)
    add_library(tengra_test_${folder} STATIC ${shared})
    target_link_libraries(tengra_test_${folder} PUBLIC ${libraries})
    set(libraries tengra_test_${folder})
  endif()
  foreach(source ${tests})
    get_filename_component(name ${source} NAME_WE)
    string(REGEX REPLACE "(.*)_test$" "${folder}_\\1" name ${name})
    add_executable(${name} ${source})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    target_link_libraries(${name} PRIVATE ${libraries})
    add_test(NAME ${name} COMMAND ${name})
    if(folder STREQUAL cuda)
      add_dependencies(${name} tengra_standin)
      tengra_use_standin(${name})
    endif()
  endforeach()
endfunction()

# The stand-in for the CUDA driver interprets every GPU kernel of the tests, so it is built for speed in every build.
file(GLOB standin_sources CONFIGURE_DEPENDS cuda_standin/*.c)
add_library(tengra_standin SHARED ${standin_sources})
set_target_properties(tengra_standin PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${standin})
target_include_directories(tengra_standin PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/runtime/include)
target_compile_options(tengra_standin PRIVATE -O3 -fno-sanitize=all -fno-strict-aliasing -fno-math-errno
                                              -fno-trapping-math)
include(CheckCCompilerFlag)
check_c_compiler_flag(-march=native TENGRA_HAS_MARCH_NATIVE)
target_compile_options(tengra_standin PRIVATE $<$<BOOL:${TENGRA_HAS_MARCH_NATIVE}>:-march=native>)
find_program(TENGRA_PTXAS ptxas PATHS /usr/local/cuda/bin DOC "The assembler that judges every test's PTX, if there is one")
if(TENGRA_PTXAS AND NOT TENGRA_SANITIZE) # a sanitized build makes the same PTX
  set(assembler ${TENGRA_PTXAS})
endif()
target_compile_definitions(tengra_standin PRIVATE TG_PTXAS="${assembler}")
target_link_options(tengra_standin PRIVATE -fno-sanitize=all LINKER:-z,nodelete)
target_link_libraries(tengra_standin PRIVATE Threads::Threads m)

tengra_test_folder(runtime tengra_runtime_layer)
tengra_test_folder(ir tengra_ir_layer)
tengra_test_folder(codegen tengra_engine_layer tengra_llvm tengra_mpfr)
tengra_test_folder(engine tengra_engine_layer)
target_link_options(engine_disk_faults PRIVATE
                    LINKER:--wrap=open,--wrap=mkdir,--wrap=write,--wrap=fsync,--wrap=close,--wrap=rename,--wrap=renameat2)
tengra_test_folder(cuda tengra_test_codegen tengra_test_engine ${CMAKE_DL_LIBS})
tengra_test_folder(tools tengra_engine_layer)
tengra_test_folder(soak tengra_engine_layer)
add_subdirectory(fuzz)

add_executable(soak soak/main.c)
set_target_properties(soak PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(soak PRIVATE tengra_test_soak)

add_test(NAME interface_headers COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/interface/headers.sh ${TENGRA_CLANG})
add_test(NAME interface_exports COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/interface/exports.sh
                                        $<TARGET_FILE:tengra_runtime> $<TARGET_FILE:tengra>)

tengra_add_model(affine interface/affine.tg SHARED)
add_executable(interface_runtime_alone interface/runtime_alone.c)
set_target_properties(interface_runtime_alone PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(interface_runtime_alone PRIVATE Tengra::runtime)
add_dependencies(interface_runtime_alone affine)
add_test(NAME interface_runtime_alone COMMAND interface_runtime_alone $<TARGET_FILE:affine>)

# Each tests/tools/NAME_test.py runs under pytest, and finds the CLI through $TENGRA, clang through $TENGRA_CLANG and
# the folder of the stand-in driver through $TENGRA_STANDIN.
if(TENGRA_PYTHON)
  file(GLOB scripts CONFIGURE_DEPENDS tools/*_test.py)
  set(environment TENGRA=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tengra TENGRA_CLANG=${TENGRA_CLANG} TENGRA_STANDIN=${standin})
  foreach(script ${scripts})
    string(REGEX REPLACE ".*/(.*)_test\\.py$" "tools_\\1" name ${script})
    add_test(NAME ${name} COMMAND ${TENGRA_PYTHON} -m pytest -q ${script} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}")
    tengra_use_standin(${name})
  endforeach()
endif()

# Each tests/python/NAME_test.py runs under pytest, with the package that this build made.
if(TENGRA_PYTHON)
  file(GLOB scripts CONFIGURE_DEPENDS python/*_test.py)
  set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/python TENGRA=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tengra
                  TENGRA_CLANG=${TENGRA_CLANG})
  set(selection "")
  if(TENGRA_SANITIZE) # these reach all of the extension. Python itself leaks.
    list(FILTER scripts INCLUDE REGEX "/(tensor|exchange|columns|function)_test")
    list(APPEND environment LD_PRELOAD=${asan_runtime}:libstdc++.so.6 ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc)
    set(selection -k "not torch and not jax")
  endif()
  foreach(script ${scripts})
    string(REGEX REPLACE ".*/(.*)_test\\.py$" "python_\\1" name ${script})
    add_test(NAME ${name} COMMAND ${TENGRA_PYTHON} -m pytest -q ${selection} ${script}
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}")
    tengra_use_standin(${name})
  endforeach()
endif()

if(TENGRA_SANITIZE)
  include(sanitized.cmake)
endif()
