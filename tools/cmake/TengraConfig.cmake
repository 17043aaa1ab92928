# What find_package(Tengra) reads. It defines Tengra::tengra and Tengra::runtime, their forms that end in _static,
# Tengra::cli, and tengra_add_model().
include(${CMAKE_CURRENT_LIST_DIR}/TengraTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/add_model.cmake)
