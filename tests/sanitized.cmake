# What keeps the sanitized tests short. A plain build runs all of them, each case in a process of its own.
get_property(tests DIRECTORY PROPERTY TESTS)

function(tengra_set_for_tests pattern)
  list(FILTER tests INCLUDE REGEX "^(${pattern})$")
  if(tests)
    set_property(TEST ${tests} APPEND PROPERTY ${ARGN})
  endif()
endfunction()

# A fork and a search for leaks cost 20 to 40 ms here, which is more than most cases do. These cases leave nothing
# behind, so they share one process and one search.
set(engine "ops|compiled|gradient|sparse|strings|text_files|tokenizer|control|variable")
set(cuda "ops|schedule|contraction|strings|variable")
tengra_set_for_tests("ir_.*|codegen_(cpu_schedule|elementwise|fusion|math)|engine_(${engine})|cuda_(${cuda})"
                     ENVIRONMENT CK_FORK=no)

# These judge the build, the headers and Python scripts.
tengra_set_for_tests("interface_(headers|exports)|tools_(install|bench_results)" DISABLED TRUE)
