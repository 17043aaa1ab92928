# The native parts of the benchmark. bench.py drives them.
add_library(tengra_bench_repeat MODULE repeat.c)
target_link_libraries(tengra_bench_repeat PRIVATE tengra)

# deploy.py builds a third such program, once it has compiled the model.
foreach(contender jit onnxruntime)
  add_executable(tengra_bench_${contender} deploy_programs/main.c deploy_programs/${contender}.c)
  set_target_properties(tengra_bench_${contender} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
  target_link_libraries(tengra_bench_${contender} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
target_link_libraries(tengra_bench_jit PRIVATE tengra)

add_custom_target(tengra_bench DEPENDS tengra tengra_cli tengra_bench_repeat tengra_bench_jit
                                       tengra_bench_onnxruntime)
if(TENGRA_PYTHON)
  add_dependencies(tengra_bench tengra_python)
endif()

# Python cannot load a library that was built with the sanitizers.
if(TENGRA_PYTHON AND NOT TENGRA_SANITIZE)
  add_test(NAME bench_still_runs COMMAND ${TENGRA_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/bench.py --quick
                                         --peers onnxruntime --build ${PROJECT_BINARY_DIR})
  add_test(NAME bench_still_runs_cuda
           COMMAND ${TENGRA_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/bench.py "bf16 conv" causal "sum 64" training/ embedding
                   "MiniLM 1x" "ResNet-50 1x" --quick --device cuda --peers none --experimental none --patience 60
                   --build ${PROJECT_BINARY_DIR})
  tengra_use_standin(bench_still_runs_cuda)
endif()
