gpumend_linked(openssl OpenSSL::SSL ssl crypto)
gpumend_linked(pugixml pugixml::pugixml pugixml)
gpumend_linked(re2 PkgConfig::re2 re2)
gpumend_linked(yaml PkgConfig::yaml yaml)

# Each folder uses only folders above it. docs/architecture.md says which of them do I/O.
# No file may be built unoptimised to save time: the linker would keep its copies of std::string for all the others.

# ---- The probe and the agent, and what the controller shares with them

add_subdirectory(probe)
gpumend_library(base PUBLIC fmt::fmt tl::expected PRIVATE utf8cpp)
gpumend_library(model PUBLIC gpumend_base)
gpumend_library(codec EXCEPT slurm yaml PUBLIC gpumend_model nlohmann_json::nlohmann_json)
gpumend_library(codec/slurm PUBLIC gpumend_model)
gpumend_library(codec/yaml PUBLIC gpumend_model PRIVATE linked::yaml)
add_executable(embed codec/yaml/embed_main.cpp)
target_link_libraries(embed PRIVATE gpumend_yaml)
set_target_properties(embed PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
gpumend_library(catalog PUBLIC gpumend_model PRIVATE gpumend_yaml linked::re2)
gpumend_embed(gpumend_catalog catalog_files
              catalog/signatures.yaml catalog/xids.yaml catalog/sxids.yaml catalog/messages.yaml
              catalog/host.yaml catalog/readings.yaml catalog/health.yaml catalog/fabric.yaml
              catalog/jobs.yaml catalog/profiles.yaml)
gpumend_library(detect/evidence PUBLIC gpumend_catalog PRIVATE nlohmann_json::nlohmann_json linked::pugixml)
gpumend_library(detect/diagnosis PUBLIC gpumend_evidence)
gpumend_library(detect/report PUBLIC gpumend_diagnosis gpumend_codec)
gpumend_library(platform EXCEPT beast curl PUBLIC gpumend_model Threads::Threads
                PRIVATE linked::openssl spdlog::spdlog_header_only)
gpumend_library(platform/beast PUBLIC gpumend_platform PRIVATE Boost::headers linked::openssl)
gpumend_library(agent/checks PUBLIC gpumend_diagnosis gpumend_driver_root gpumend_platform
                PRIVATE gpumend_yaml ${CMAKE_DL_LIBS})
gpumend_library(agent EXCEPT checks cli lean PUBLIC gpumend_checks PRIVATE gpumend_beast gpumend_codec)
gpumend_library(terminal PUBLIC gpumend_platform gpumend_report PRIVATE CLI11::CLI11)
gpumend_library(agent/cli NAME agent_cli PUBLIC gpumend_agent gpumend_terminal PRIVATE gpumend_slurm)

gpumend_program(gpumend-agent agent/cli/agent_main.cpp gpumend_agent_cli)
set_target_properties(gpumend-agent PROPERTIES GPUMEND_LEAN ON)
if(fmt_VERSION MATCHES "^9\\.")
  target_sources(gpumend-agent PRIVATE agent/lean/fmt.cpp agent/lean/old_glibc.cpp)
  target_link_options(gpumend-agent PRIVATE -static-libstdc++ -static-libgcc)
endif()
target_sources(gpumend-agent PRIVATE agent/lean/authorities.cpp)
target_link_options(gpumend-agent PRIVATE LINKER:--gc-sections LINKER:--wrap=X509_get_default_cert_file)
target_sources(gpumend-probe PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/agent/lean/old_glibc.cpp)

if(NOT GPUMEND_CONTROLLER)
  return()
endif()

# ---- The controller and the operator's commands

gpumend_library(inventory PUBLIC gpumend_model)
gpumend_library(fabric PUBLIC gpumend_diagnosis PRIVATE gpumend_inventory gpumend_yaml)
gpumend_library(policy PUBLIC gpumend_catalog gpumend_yaml PRIVATE gpumend_inventory)
gpumend_library(engine PUBLIC gpumend_policy gpumend_fabric PRIVATE gpumend_diagnosis gpumend_codec)
gpumend_library(simulation/kernel NAME simulation_kernel PUBLIC gpumend_engine PRIVATE gpumend_codec)
gpumend_library(simulation/safety PUBLIC gpumend_simulation_kernel PRIVATE gpumend_codec)
gpumend_library(simulation/replay PUBLIC gpumend_engine
                PRIVATE gpumend_diagnosis gpumend_inventory gpumend_codec Boost::headers date::date)
# The policies are replayed in this order.
gpumend_embed(gpumend_replay replay_files
              replay/world.yaml replay/descriptions.yaml replay/generated.yaml replay/report.html
              replay/policies/manual.yaml replay/policies/reboot-twice.yaml replay/policies/fixed-ladder.yaml
              replay/policies/always-ticket.yaml replay/policies/wipe-first.yaml replay/policies/recommended.yaml)
gpumend_library(platform/curl PUBLIC gpumend_platform PRIVATE CURL::libcurl linked::openssl)
gpumend_library(bundle PUBLIC gpumend_diagnosis PRIVATE gpumend_platform LibArchive::LibArchive)
gpumend_library(store PUBLIC gpumend_engine gpumend_platform PRIVATE gpumend_codec PostgreSQL::PostgreSQL SQLite::SQLite3)
gpumend_library(drivers PUBLIC gpumend_curl gpumend_slurm gpumend_yaml
                PRIVATE gpumend_evidence gpumend_fabric gpumend_inventory gpumend_codec linked::pugixml)
gpumend_library(controller PUBLIC gpumend_drivers gpumend_store
                PRIVATE gpumend_bundle gpumend_report gpumend_inventory gpumend_codec gpumend_yaml Boost::headers
                        linked::openssl PkgConfig::prometheus)
include(../cmake/console.cmake)
gpumend_embed(gpumend_controller console_files FROM ${console_folder} ${console_files})
add_executable(print-openapi EXCLUDE_FROM_ALL controller/api/openapi_main.cpp)
target_link_libraries(print-openapi PRIVATE gpumend_controller)
set_target_properties(print-openapi PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
gpumend_library(cli PUBLIC gpumend_controller gpumend_terminal
                PRIVATE gpumend_bundle gpumend_checks gpumend_inventory gpumend_replay gpumend_safety)
gpumend_program(gpumend cli/gpumend_main.cpp gpumend_cli)
