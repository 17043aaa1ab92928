# What find_package(Tengra) reads. It defines Tengra::tengra and Tengra::runtime, their forms that end in _static,
# Tengra::cli, and tengra_add_model().

# Firmware wants only the command, and CMake would warn it of the host's shared libraries.
get_property(_tengra_had_shared GLOBAL PROPERTY TARGET_SUPPORTS_SHARED_LIBS)
set_property(GLOBAL PROPERTY TARGET_SUPPORTS_SHARED_LIBS TRUE)
include(${CMAKE_CURRENT_LIST_DIR}/TengraTargets.cmake)
set_property(GLOBAL PROPERTY TARGET_SUPPORTS_SHARED_LIBS ${_tengra_had_shared})
unset(_tengra_had_shared)

include(${CMAKE_CURRENT_LIST_DIR}/add_model.cmake)
