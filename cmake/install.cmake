# `cmake --install`, and the packages that scripts/package makes of its components.
include(GNUInstallDirs)

# Writes gpumend's licence into FILE, and then the notices of the libraries whose code is compiled into the programs.
# They come from Debian's packages, on which ours are built. Boost and GCC's runtime ask for no notice.
function(gpumend_write_copyright file)
  file(READ ${PROJECT_SOURCE_DIR}/LICENSE text)
  foreach(package libcli11-dev libexpected-dev libfmt-dev libhowardhinnant-date-dev libpugixml-dev libre2-dev
                  libspdlog-dev libssl-dev libutfcpp-dev libyaml-dev nlohmann-json3-dev)
    if(EXISTS /usr/share/doc/${package}/copyright)
      file(READ /usr/share/doc/${package}/copyright notice)
      string(APPEND text "\n==== Code from Debian's package ${package} is under these terms ====\n\n${notice}")
    endif()
  endforeach()
  file(WRITE ${file} "${text}")
endfunction()

function(gpumend_install_program program component)
  set(made ${PROJECT_BINARY_DIR}/install/${program})
  file(MAKE_DIRECTORY ${made})
  install(TARGETS ${program} COMPONENT ${component})
  install(CODE "
    function(write file)
      execute_process(\${ARGN} OUTPUT_FILE \"${made}/\${file}\" COMMAND_ERROR_IS_FATAL ANY)
    endfunction()
    write(${program}.1.gz COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} \"$<TARGET_FILE:${program}>\" manual COMMAND gzip -9n)
    write(${program} COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} \"$<TARGET_FILE:${program}>\" completion bash)
    file(READ \"${PROJECT_SOURCE_DIR}/deploy/systemd/${program}.service\" unit)
    string(REPLACE /usr/bin/ \"\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_BINDIR}/\" unit \"\${unit}\")
    file(WRITE \"${made}/${program}.service\" \"\${unit}\")"
    COMPONENT ${component})
  install(FILES ${made}/${program}.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT ${component})
  install(FILES ${made}/${program} DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT ${component})
  install(FILES ${made}/${program}.service DESTINATION lib/systemd/system COMPONENT ${component})
  gpumend_write_copyright(${made}/copyright)
  install(FILES ${made}/copyright DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/${program} COMPONENT ${component})
endfunction()

# Installs the files of deploy/etc as the given paths, and adds Debian's scripts for the service.
# Only a package writes in /etc, since only a package manager keeps a site's changes there.
function(gpumend_package_service component service)
  foreach(path ${ARGN})
    cmake_path(GET path FILENAME name)
    cmake_path(GET path PARENT_PATH destination)
    install(FILES deploy/etc/${name} DESTINATION ${destination} COMPONENT ${component} EXCLUDE_FROM_ALL)
  endforeach()
  set(folder ${PROJECT_BINARY_DIR}/install/${service}/control)
  foreach(script postinst prerm)
    configure_file(deploy/debian/${script} ${folder}/${script} @ONLY)
  endforeach()
  list(JOIN ARGN "\n" conffiles)
  file(WRITE ${folder}/conffiles "${conffiles}\n")
  string(TOUPPER ${component} upper)
  set(CPACK_DEBIAN_${upper}_PACKAGE_CONTROL_EXTRA ${folder}/postinst ${folder}/prerm ${folder}/conffiles PARENT_SCOPE)
endfunction()

set(CPACK_GENERATOR DEB RPM)
set(CPACK_PACKAGE_CONTACT "The gpumend project")
set(CPACK_PACKAGE_VENDOR "The gpumend project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "keeps a GPU fleet in service")
set(CPACK_PACKAGE_RELOCATABLE OFF)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# ---- The agent and the probe

gpumend_install_program(gpumend-agent agent)
# The agent looks for the probe beside itself.
install(TARGETS gpumend-probe COMPONENT agent)
set(agent_settings /etc/gpumend/agent.yaml /etc/default/gpumend-agent)
gpumend_package_service(agent gpumend-agent ${agent_settings})
set(CPACK_COMPONENTS_ALL agent)
set(CPACK_DEBIAN_AGENT_PACKAGE_NAME gpumend-agent)
set(CPACK_DEBIAN_AGENT_DESCRIPTION "The agent, which watches one node, and the probe, which tests it under load.")
set(CPACK_DEBIAN_AGENT_PACKAGE_RECOMMENDS smartmontools)

# Only the agent has an RPM, since the controller needs the libraries of the Debian release that built it.
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_BINARY_DIR}/install/generators.cmake)
file(WRITE ${CPACK_PROJECT_CONFIG_FILE} [[
if(CPACK_GENERATOR STREQUAL "RPM")
  set(CPACK_COMPONENTS_ALL agent)
endif()
]])
set(CPACK_RPM_COMPONENT_INSTALL ON)
set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_AGENT_PACKAGE_NAME gpumend-agent)
set(CPACK_RPM_PACKAGE_ARCHITECTURE ${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_RPM_PACKAGE_DESCRIPTION ${CPACK_DEBIAN_AGENT_DESCRIPTION})
set(CPACK_RPM_PACKAGE_GROUP Unspecified)
set(CPACK_RPM_PACKAGE_LICENSE Apache-2.0)
set(CPACK_RPM_POST_INSTALL_SCRIPT_FILE ${PROJECT_SOURCE_DIR}/deploy/rpm/post)
set(CPACK_RPM_PRE_UNINSTALL_SCRIPT_FILE ${PROJECT_SOURCE_DIR}/deploy/rpm/preun)
list(TRANSFORM agent_settings PREPEND "%config(noreplace) " OUTPUT_VARIABLE CPACK_RPM_AGENT_USER_FILELIST)
# These folders belong to the system's own packages.
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /etc/default /usr/lib/systemd /usr/lib/systemd/system /usr/share/man
    /usr/share/man/man1 /usr/share/bash-completion /usr/share/bash-completion/completions)
# CPack has no setting for the first. The others keep rpmbuild from adding files, and from stripping again.
string(JOIN "\n" CPACK_RPM_SPEC_MORE_DEFINE "Recommends: ${CPACK_DEBIAN_AGENT_PACKAGE_RECOMMENDS}"
       "%define _build_id_links none" "%define __os_install_post %{nil}")

if(CMAKE_CROSSCOMPILING AND CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
  # dpkg-shlibdeps knows only this machine's libraries. A test holds the programs to this.
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS OFF)
  set(CPACK_DEBIAN_AGENT_PACKAGE_DEPENDS "libc6 (>= 2.34)")
endif()

# ---- The controller

if(GPUMEND_CONTROLLER)
  gpumend_install_program(gpumend controller)
  install(FILES deploy/systemd/gpumend.sysusers DESTINATION lib/sysusers.d RENAME gpumend.conf COMPONENT controller)
  install(DIRECTORY deploy/systemd/gpumend.service.d DESTINATION lib/systemd/system COMPONENT controller)
  install(FILES deploy/udev/60-gpumend.rules DESTINATION lib/udev/rules.d COMPONENT controller)
  install(DIRECTORY docs deploy DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT controller)
  install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT controller)
  gpumend_package_service(controller gpumend /etc/gpumend/gpumend.yaml)
  list(APPEND CPACK_COMPONENTS_ALL controller)
  set(CPACK_DEBIAN_CONTROLLER_PACKAGE_NAME gpumend)
  set(CPACK_DEBIAN_CONTROLLER_PACKAGE_DEPENDS "systemd | systemd-standalone-sysusers | systemd-sysusers")
  set(CPACK_DEBIAN_CONTROLLER_DESCRIPTION "The controller, its web console, and the operator's commands.")
endif()

include(CPack)
