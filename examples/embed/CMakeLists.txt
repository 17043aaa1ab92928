# A project of its own, which needs an installed Tengra:
#
#   cmake -S examples/embed -B embed -DMODEL=all-MiniLM-L6-v2.onnx -DCMAKE_PREFIX_PATH=PREFIX
#   cmake --build embed && embed/embed
cmake_minimum_required(VERSION 3.22)
project(Embed LANGUAGES C)

set(MODEL "" CACHE FILEPATH "onnx/model.onnx from Xenova/all-MiniLM-L6-v2 on Hugging Face")
if(NOT EXISTS "${MODEL}")
  message(FATAL_ERROR "Give the path of all-MiniLM-L6-v2's model.onnx as -DMODEL=FILE")
endif()

find_package(Tengra 0.1 REQUIRED)
tengra_add_model(minilm ${MODEL})

add_executable(embed embed.c)
target_link_libraries(embed PRIVATE minilm m)
