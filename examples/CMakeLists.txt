# Each example checks its own answer, so each is a test too.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(example_${name} ${source})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name}
                                                   RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
  target_link_libraries(example_${name} PRIVATE tengra m)
  add_test(NAME example_${name} COMMAND example_${name})
endforeach()
target_compile_definitions(example_nearest_neighbour PRIVATE FASHION_MNIST="${TENGRA_FASHION_MNIST}")
target_compile_definitions(example_train_mlp PRIVATE FASHION_MNIST="${TENGRA_FASHION_MNIST}")

add_test(NAME example_nearest_neighbour_cuda COMMAND example_nearest_neighbour --device cuda --train 200 --test 20)
tengra_use_standin(example_nearest_neighbour_cuda)
