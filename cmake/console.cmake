# Bundles web/ into ${console_files}, in ${console_folder}.
find_program(NODE NAMES node nodejs REQUIRED)
set(web ${PROJECT_SOURCE_DIR}/web)
set(console_folder ${PROJECT_BINARY_DIR}/console)
set(console_files index.html console.js console.css icon.svg licences.txt)

file(MAKE_DIRECTORY ${console_folder})
file(GLOB_RECURSE console_sources CONFIGURE_DEPENDS ${web}/src/*)
list(TRANSFORM console_files PREPEND ${console_folder}/ OUTPUT_VARIABLE console_paths)
add_custom_command(OUTPUT ${console_paths}
                   COMMAND ${PROJECT_SOURCE_DIR}/scripts/install-web
                   COMMAND ${NODE} bundle.js ${console_folder}
                   DEPENDS ${console_sources} ${web}/bundle.js ${web}/package-lock.json
                   WORKING_DIRECTORY ${web} COMMENT "Bundling the console")
