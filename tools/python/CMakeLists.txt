# The target tengra_python leaves a package in python/tengra: the extension, and links to the sources.
file(GLOB sources CONFIGURE_DEPENDS extension/*.c)
add_library(tengra_python MODULE ${sources})
set(package ${PROJECT_BINARY_DIR}/python/tengra)
set_target_properties(tengra_python PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so
                                               LIBRARY_OUTPUT_DIRECTORY ${package})
target_include_directories(tengra_python SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
target_link_libraries(tengra_python PRIVATE tengra)
# The interpreter supplies Python's symbols.
get_target_property(link_options tengra_python LINK_OPTIONS)
list(REMOVE_ITEM link_options LINKER:--no-undefined)
set_target_properties(tengra_python PROPERTIES LINK_OPTIONS "${link_options}")

file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tengra tengra/*)
list(REMOVE_ITEM entries __pycache__)
file(MAKE_DIRECTORY ${package})
foreach(entry ${entries})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tengra/${entry} ${package}/${entry} SYMBOLIC)
endforeach()
