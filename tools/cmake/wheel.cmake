# What `pip install .` puts in the package: the extension, the command, and the one library that both use, with its
# headers. The library holds all that it needs but glibc, and shows only its API, so that another copy of LLVM or
# libstdc++ in the process, such as PyTorch's, cannot meet its own.
set(exports ${PROJECT_BINARY_DIR}/exports.map)
file(WRITE ${exports} "{ global: tg_*; __jit_debug_*; local: *; };\n") # gdb finds kernels through __jit_debug_*
target_link_options(tengra PRIVATE -static-libgcc LINKER:--gc-sections LINKER:--version-script=${exports}
                                   LINKER:--as-needed)
# Debian's static libpng and libjpeg are built for programs, and reach glibc's `stderr` in a way that a shared library
# cannot. So the wheel takes copies of them, which find that stream in a variable of its own.
set(own_stderr ${PROJECT_BINARY_DIR}/own_stderr.c)
file(CONFIGURE OUTPUT ${own_stderr} CONTENT [[
#include <stdio.h>
FILE *own_stderr;
__attribute__((constructor)) static void find_stderr(void) { own_stderr = stderr; }
]])
target_sources(tengra PRIVATE ${own_stderr})
get_target_property(libraries tengra LINK_LIBRARIES)
foreach(archive ${TENGRA_PNG_LIBRARY} ${TENGRA_JPEG_LIBRARY})
  cmake_path(GET archive FILENAME name)
  execute_process(COMMAND ${CMAKE_OBJCOPY} --redefine-sym stderr=own_stderr ${archive} ${PROJECT_BINARY_DIR}/${name}
                  COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE ${archive} ${PROJECT_BINARY_DIR}/${name} libraries "${libraries}")
endforeach()
set_target_properties(tengra PROPERTIES LINK_LIBRARIES "${libraries}")
# A wheel cannot hold the links that go with a version.
set_property(TARGET tengra PROPERTY VERSION)
set_property(TARGET tengra PROPERTY SOVERSION)
set_target_properties(tengra_python PROPERTIES INSTALL_RPATH $ORIGIN/lib)
set_target_properties(tengra_cli PROPERTIES INSTALL_RPATH $ORIGIN/../lib)

install(TARGETS tengra_python LIBRARY DESTINATION tengra)
install(TARGETS tengra tengra_cli LIBRARY DESTINATION tengra/lib RUNTIME DESTINATION tengra/bin)
install(DIRECTORY runtime/include engine/include DESTINATION tengra)

# The notices come from the very packages that were linked.
set(notices ${SKBUILD_METADATA_DIR}/licenses/tools/python/third-party)
list(FILTER required_packages INCLUDE REGEX "^(lib|zlib|llvm-[0-9]+$)")
list(TRANSFORM required_packages REPLACE ^libjpeg-dev$ libjpeg*turbo*-dev) # the former is only a pointer
list(TRANSFORM required_packages PREPEND /usr/share/doc/)
list(TRANSFORM required_packages APPEND /copyright)
foreach(pattern ${required_packages} /usr/share/common-licenses/LGPL-2.1)
  file(GLOB found ${pattern})
  if(NOT found)
    message(WARNING "There is no ${pattern}, so the wheel lacks that notice. Add it before you pass the wheel on.")
  endif()
  foreach(notice ${found})
    string(REGEX REPLACE "^/usr/share/[^/]+/([^/]+).*" "\\1" name ${notice})
    file(REAL_PATH ${notice} notice)
    install(FILES ${notice} DESTINATION ${notices} RENAME ${name}.txt)
  endforeach()
endforeach()
