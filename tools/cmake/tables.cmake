# The text routines' tables are computed by the build. Sets `text_tables` to their C file, which is part of the runtime.
add_executable(tengra_tables ${PROJECT_SOURCE_DIR}/tools/tables/tables.c ${PROJECT_SOURCE_DIR}/tools/tables/characters.c)
set_target_properties(tengra_tables PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tables)
target_include_directories(tengra_tables PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/runtime/include)
target_link_libraries(tengra_tables PRIVATE tengra_utf8proc)

set(text_tables ${PROJECT_BINARY_DIR}/tables/text_tables.c)
add_custom_command(OUTPUT ${text_tables} COMMAND tengra_tables ${text_tables} DEPENDS tengra_tables
                   COMMENT "Computing the tables of text" VERBATIM)
target_sources(tengra_runtime_layer PRIVATE ${text_tables})
