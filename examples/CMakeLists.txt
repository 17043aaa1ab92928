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

set(classifier ${CMAKE_CURRENT_BINARY_DIR}/classifier.tengra)
add_custom_command(OUTPUT ${classifier}/classifier.h ${classifier}/libclassifier.a
                   COMMAND example_text_classifier ${classifier}/classifier DEPENDS example_text_classifier VERBATIM)
add_executable(example_text_classifier_aot text_classifier/main.c ${classifier}/classifier.h)
set_target_properties(example_text_classifier_aot PROPERTIES OUTPUT_NAME text_classifier_aot
                                                             RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
target_include_directories(example_text_classifier_aot PRIVATE ${classifier})
target_link_libraries(example_text_classifier_aot PRIVATE ${classifier}/libclassifier.a m Threads::Threads)
add_test(NAME example_text_classifier_aot COMMAND example_text_classifier_aot)

# These need a model, so `tools/dev example` runs them. search.c is compiled once write_encoder has made its library.
add_custom_target(example_pretrained)
foreach(name classify generate write_encoder)
  add_executable(example_${name} pretrained/${name}.c)
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name}
                                                   RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
  target_link_libraries(example_${name} PRIVATE tengra)
  add_dependencies(example_pretrained example_${name})
endforeach()
