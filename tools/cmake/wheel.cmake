# What `pip install .` puts in the package: the extension, the command, and the one library that both use, with its
# headers. The library holds all that it needs but glibc, and shows only its API, so that another copy of LLVM or
# libstdc++ in the process, such as PyTorch's, cannot meet its own.
set(exports ${PROJECT_BINARY_DIR}/exports.map)
file(WRITE ${exports} "{ global: tg_*; __jit_debug_*; local: *; };\n") # gdb finds kernels through __jit_debug_*
target_link_options(tengra PRIVATE -static-libgcc LINKER:--gc-sections LINKER:--version-script=${exports}
                                   LINKER:--as-needed)
# A wheel cannot hold the links that go with a version.
set_property(TARGET tengra PROPERTY VERSION)
set_property(TARGET tengra PROPERTY SOVERSION)
set_target_properties(tengra_python PROPERTIES INSTALL_RPATH $ORIGIN/lib)
set_target_properties(tengra_cli PROPERTIES INSTALL_RPATH $ORIGIN/../lib)

install(TARGETS tengra_python LIBRARY DESTINATION tengra)
install(TARGETS tengra tengra_cli LIBRARY DESTINATION tengra/lib RUNTIME DESTINATION tengra/bin)
install(DIRECTORY runtime/include engine/include DESTINATION tengra)
