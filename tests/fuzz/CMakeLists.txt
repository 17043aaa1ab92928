file(GLOB targets CONFIGURE_DEPENDS targets/*.c)
add_library(tengra_test_fuzz OBJECT fuzz.c graphs.c programs.c sandbox.c ${targets})
target_link_libraries(tengra_test_fuzz PUBLIC tengra_test_engine tengra_llvm tengra_z)
target_link_options(tengra_test_fuzz INTERFACE LINKER:--wrap=open,--wrap=dlopen,--wrap=tg_package_load) # see sandbox.h

function(tengra_fuzz_program name)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${name} PRIVATE tengra_test_fuzz)
endfunction()

tengra_fuzz_program(fuzz_replay replay_test.c)
add_test(NAME fuzz_replay COMMAND fuzz_replay)

set(fuzzer_sources libfuzzer.c mutators.c mutate_fields.c mutate_words.c)
if(has_libfuzzer AND TENGRA_PYTHON)
  tengra_fuzz_program(fuzz_write_seeds write_seeds.c)
  tengra_fuzz_program(fuzzer ${fuzzer_sources})
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer -static-libsan) # libFuzzer would come before the shared one
  add_dependencies(fuzzer fuzz_write_seeds)
  add_test(NAME fuzz_briefly COMMAND ${TENGRA_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py --build ${PROJECT_BINARY_DIR}
                                     --briefly)
else() # still compiled, for the warnings and for clang-tidy
  add_library(tengra_fuzz_unlinked OBJECT write_seeds.c ${fuzzer_sources})
  target_link_libraries(tengra_fuzz_unlinked PRIVATE tengra_test_fuzz)
endif()
