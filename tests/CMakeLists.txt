# One program per tests/FOLDER/NAME_test.c, called FOLDER_NAME. Other sources in a folder are shared by its programs.
file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(tengra_test_support STATIC ${support})
target_include_directories(tengra_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(tengra_test_support PUBLIC TG_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                      TG_BINARY_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(tengra_test_support PUBLIC tengra_runtime_layer PkgConfig::CHECK)

function(tengra_test_folder folder)
  file(GLOB_RECURSE shared CONFIGURE_DEPENDS ${folder}/*.c)
  set(tests ${shared})
  list(FILTER tests INCLUDE REGEX "_test\\.c$")
  list(FILTER shared EXCLUDE REGEX "_test\\.c$")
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
tengra_test_folder(cuda tengra_test_codegen tengra_test_engine ${CMAKE_DL_LIBS})
tengra_test_folder(tools tengra_engine_layer)

add_test(NAME interface_headers COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/interface/headers.sh ${TENGRA_CLANG})
add_test(NAME interface_exports COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/interface/exports.sh
                                        $<TARGET_FILE:tengra_runtime> $<TARGET_FILE:tengra>)

# Each tests/tools/NAME_test.py runs under pytest, and finds the CLI through $TENGRA and the folder of the stand-in
# driver through $TENGRA_STANDIN.
if(TENGRA_PYTHON)
  file(GLOB scripts CONFIGURE_DEPENDS tools/*_test.py)
  foreach(script ${scripts})
    string(REGEX REPLACE ".*/(.*)_test\\.py$" "tools_\\1" name ${script})
    add_test(NAME ${name} COMMAND ${TENGRA_PYTHON} -m pytest -q ${script} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT
                                            "TENGRA=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tengra;TENGRA_STANDIN=${standin}")
    tengra_use_standin(${name})
  endforeach()
endif()
