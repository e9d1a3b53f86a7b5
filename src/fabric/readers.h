#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "base/text.h"
#include "model/topology.h"

// Reads the output of fabric tools into a survey.
namespace gpumend {

// Adds the output of ibnetdiscover, iblinkinfo, ibqueryerrors or lldpctl, or Slurm's topology, to the survey. Prefixes
// are removed as for `diagnose`, except from a topology.yaml. `host` is used for lldpctl output that names no host. On
// an error nothing is added.
[[nodiscard]] Result<> read_survey(std::string_view text, std::string_view host, Survey& survey);

void add_to(Survey& survey, Survey more);

// A module's light levels, temperature and serial number from 'ethtool -m' or 'mlxlink -m'. Empty if it gives none.
[[nodiscard]] std::string read_optics(std::string_view text);

// Converts any spelling of a GUID to the form "0x0000000000200002". Returns an empty string if it is no GUID.
[[nodiscard]] std::string plain_guid(std::string_view text);

// Replaces each character that a name may not hold with '-'. The result is empty if nothing is left.
[[nodiscard]] std::string device_name(std::string_view text);

// ---- One for each format
[[nodiscard]] Result<Survey> read_ibnetdiscover(std::string_view text);
[[nodiscard]] Result<Survey> read_iblinkinfo(std::string_view text);
[[nodiscard]] Result<Survey> read_ibqueryerrors(std::string_view text);
[[nodiscard]] Result<Survey> read_lldp(std::string_view text, std::string_view host);
[[nodiscard]] Result<Survey> read_topology_conf(std::string_view text);
[[nodiscard]] Result<Survey> read_topology_yaml(std::string_view text);

}  // namespace gpumend
