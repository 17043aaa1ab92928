# ASan and UBSan. Under clang the same objects also guide libFuzzer, so that fuzzing needs no build of its own.
add_compile_options(-g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
add_link_options(-fsanitize=address,undefined)

set(asan_name libasan.so)
if(CMAKE_C_COMPILER_ID STREQUAL Clang)
  set(has_libfuzzer TRUE)
  set(asan_name libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so)
  # `function` reads a tag before the callee, which generated code lacks. `pointer-overflow` also refuses NULL + 0,
  # which is how an empty array ends, so only the parsers are held to it.
  add_compile_options(-fno-sanitize=function,pointer-overflow)
endif()
# What a program that was built without the sanitizers must preload.
execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=${asan_name} OUTPUT_VARIABLE asan_runtime
                OUTPUT_STRIP_TRAILING_WHITESPACE)
if(has_libfuzzer) # The children of such a program inherit that, and ASan refuses to be there twice.
  cmake_path(GET asan_runtime PARENT_PATH asan_folder)
  add_link_options(-shared-libasan LINKER:-rpath,${asan_folder})
endif()

# Counting branches costs little. Tracing comparisons, which finds magic numbers, is kept for the parsers. The
# stack's depth varies with where it starts, and would make two runs from one seed differ.
function(tengra_guide_fuzzers)
  set(parsers ir/text/ engine/onnx/ engine/files/ engine/tokenizer/ engine/ops/text/regex codegen/store/
              runtime/manifest runtime/routines/text/ runtime/routines/tokens/)
  list(JOIN parsers | pattern)
  foreach(source ${ARGN})
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${source})
    if(name MATCHES "^(${pattern})")
      set_property(SOURCE ${source} PROPERTY COMPILE_OPTIONS -fsanitize=fuzzer-no-link,pointer-overflow
                                                             -fno-sanitize-recover=all -fno-sanitize-coverage=stack-depth)
    elseif(name MATCHES "^(ir|engine|runtime/routines)/")
      set_property(SOURCE ${source} PROPERTY COMPILE_OPTIONS -fsanitize-coverage=inline-8bit-counters,pc-table)
    endif()
  endforeach()
endfunction()
