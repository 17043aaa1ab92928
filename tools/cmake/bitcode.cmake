# A compiled library carries its own copy of the runtime. That copy is LLVM bitcode, one file per architecture, built
# here without any system's headers and embedded in libtengra. Run as a script, this file does the embedding.
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${bitcode} bytes HEX)
  string(REGEX REPLACE "(................................)" "\\1\n" bytes "${bytes}")
  string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
  file(WRITE ${source} "#include \"codegen/aot/system.h\"\n"
                       "static const unsigned char bytes[] = {\n${bytes}};\n"
                       "const tg_bitcode ${symbol} = {bytes, sizeof bytes};\n")
  return()
endif()

function(tengra_embed_runtime target architecture)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/*.c)
  list(FILTER sources EXCLUDE REGEX "/runtime/hosted/")
  set(folder ${PROJECT_BINARY_DIR}/bitcode/${architecture})
  file(MAKE_DIRECTORY ${folder})
  set(flags --target=${architecture}-unknown-linux-gnu -std=c11 -ffreestanding -nostdlibinc -Os -fPIC -fno-ident
            -fno-stack-protector -ffp-contract=off -ffile-prefix-map=${PROJECT_SOURCE_DIR}/= -Wall -Wextra
            -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/runtime/include "-DTG_VERSION=\"${PROJECT_VERSION}\"" ${ARGN})
  if(TENGRA_WERROR)
    list(APPEND flags -Werror)
  endif()

  set(parts "")
  foreach(source ${sources} ${text_tables})
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${source})
    if(source STREQUAL text_tables)
      set(name "the tables of text")
    endif()
    string(MAKE_C_IDENTIFIER ${name} part)
    set(part ${folder}/${part}.bc)
    list(APPEND parts ${part})
    add_custom_command(OUTPUT ${part} DEPENDS ${source} ${TENGRA_CLANG} DEPFILE ${part}.d
                       COMMAND ${CMAKE_C_COMPILER_LAUNCHER} ${TENGRA_CLANG} ${flags} -MD -MF ${part}.d -emit-llvm
                               -c ${source} -o ${part}
                       COMMENT "Building ${architecture} bitcode of ${name}" VERBATIM)
  endforeach()

  set(script ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
  add_custom_command(OUTPUT ${folder}/embedded.c BYPRODUCTS ${folder}/runtime.bc DEPENDS ${parts} ${script}
                     COMMAND ${TENGRA_LLVM_LINK} ${parts} -o ${folder}/runtime.bc
                     COMMAND ${CMAKE_COMMAND} -Dbitcode=${folder}/runtime.bc -Dsource=${folder}/embedded.c
                             -Dsymbol=tg_runtime_for_${architecture} -P ${script}
                     COMMENT "Embedding the ${architecture} runtime" VERBATIM)
  target_sources(${target} PRIVATE ${folder}/embedded.c)
endfunction()

tengra_embed_runtime(tengra_codegen_layer x86_64)
tengra_embed_runtime(tengra_codegen_layer aarch64 -mno-outline-atomics) # those would be calls into libgcc
