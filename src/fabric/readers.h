#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "base/text.h"
#include "model/topology.h"

// Tools' output to a survey.
namespace gpumend {

// Adds what ibnetdiscover, iblinkinfo, ibqueryerrors, lldpctl or topology.conf says, whichever the text is from.
// Prefixes come off as they do for `diagnose`. `host` is whose lldpctl it is, where none says. On an error, which
// names the cause, nothing is added.
[[nodiscard]] Result<> read_survey(std::string_view text, std::string_view host, Survey& survey);

void add_to(Survey& survey, Survey more);

// A module's light levels, temperature and serial number from 'ethtool -m' or 'mlxlink -m'. Empty if it gives none.
[[nodiscard]] std::string read_optics(std::string_view text);

// "0x0000000000200002", from any spelling. Empty if it is none.
[[nodiscard]] std::string plain_guid(std::string_view text);

// With '-' for whatever a name may not hold. Empty if nothing is left.
[[nodiscard]] std::string device_name(std::string_view text);

// ---- One for each format
[[nodiscard]] Result<Survey> read_ibnetdiscover(std::string_view text);
[[nodiscard]] Result<Survey> read_iblinkinfo(std::string_view text);
[[nodiscard]] Result<Survey> read_ibqueryerrors(std::string_view text);
[[nodiscard]] Result<Survey> read_lldp(std::string_view text, std::string_view host);
[[nodiscard]] Result<Survey> read_topology_conf(std::string_view text);

}  // namespace gpumend
