# The page of `tengra explain` is written as HTML, CSS and JavaScript files. Run as a script, this file joins them into
# one string for libtengra.
set(page_scripts model.js widgets.js graph.js memory.js tables.js code.js details.js main.js)

if(CMAKE_SCRIPT_MODE_FILE)
  cmake_policy(VERSION 3.22)
  file(READ ${folder}/page.css style)
  set(script "")
  foreach(name ${page_scripts})
    file(READ ${folder}/${name} part)
    string(APPEND script "${part}")
  endforeach()
  file(READ ${folder}/page.html page)
  string(REPLACE "@style@" "${style}" page "${page}")
  string(REPLACE "@script@" "${script}" page "${page}")
  string(HEX "${page}" bytes)
  string(REGEX REPLACE "(................................)" "\\1\n" bytes "${bytes}")
  string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
  file(WRITE ${source} "#include \"engine/inspect/page.h\"\n"
                       "static const unsigned char bytes[] = {\n${bytes}0};\n"
                       "const char *const tg_report_page = (const char *)bytes;\n")
  return()
endif()

set(page_folder ${PROJECT_SOURCE_DIR}/engine/inspect/page)
set(page_source ${PROJECT_BINARY_DIR}/report_page.c)
list(TRANSFORM page_scripts PREPEND ${page_folder}/)
add_custom_command(OUTPUT ${page_source}
                   DEPENDS ${page_folder}/page.html ${page_folder}/page.css ${page_scripts} ${CMAKE_CURRENT_LIST_FILE}
                   COMMAND ${CMAKE_COMMAND} -Dfolder=${page_folder} -Dsource=${page_source} -P ${CMAKE_CURRENT_LIST_FILE}
                   COMMENT "Embedding the report's page" VERBATIM)
target_sources(tengra_engine_layer PRIVATE ${page_source})
