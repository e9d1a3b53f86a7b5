#include "inventory/cells.h"

#include <algorithm>

#include "base/text.h"

namespace gpumend {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

// A spreadsheet may write 8 as 8.0 or 8,00.
std::string without_zero_fraction(const std::string& value) {
  const auto point = value.find_first_not_of(decimal_digits);
  const bool whole = point != std::string::npos && point > 0 &&
                     std::ranges::count(words(".0", ".00", ",0", ",00"), value.substr(point)) > 0;
  return whole ? value.substr(0, point) : value;
}

// Recognises what databases, scripts and people write for a missing value. Taken as a name, it would put unrelated
// nodes into one failure domain.
bool is_placeholder(const std::string& value) {
  return std::ranges::count(words("null", "none", "nan", "\\n", "?", "tbd", "unknown"), lower(value)) > 0;
}

// Counts the GPUs in Slurm's generic resources, such as "gpu:4" or "gpu:h100:4(S:0-1),gpu:a100:2,nvme:1". Returns
// nothing for other text. Returns 0 if the count is not known: Slurm may not have been told of a node's GPUs, and MIG's
// "gpu:1g.10gb:28" counts only parts of GPUs.
std::optional<std::uint64_t> gpus_in_gres(std::string_view list) {
  std::string items;
  for (bool in_brackets = false; const char c : list) {
    if (!in_brackets && c != '(') items += c;
    in_brackets = c == '(' || (in_brackets && c != ')');
  }
  std::uint64_t gpus = 0;
  for (const std::string_view item : split(items, ',')) {
    const auto parts = split(trim(item), ':');
    if (parts.size() < 2) return std::nullopt;
    if (parts.front() != "gpu") continue;
    const auto count = to_number<std::uint16_t>(parts.back());
    if (!count) return std::nullopt;
    if (contains(parts[1], "g.") && contains(parts[1], "gb")) return 0;
    gpus += *count;
  }
  return gpus;
}

Result<> fill_gpus(Placement& placement, const std::string& value) {
  if (const auto count = to_number<std::uint16_t>(without_zero_fraction(value))) {
    placement.gpus = *count;
  } else if (const auto listed = gpus_in_gres(value); !listed) {
    return fail("'{}' is not a number of GPUs", value);
  } else if (*listed > 0) {  // a node with none would not be watched
    placement.gpus = *listed;
  }
  return {};
}

Result<> fill_spare(Placement& placement, const std::string& value) {
  const std::string word = without_zero_fraction(lower(value));
  placement.spare = std::ranges::count(words("yes", "true", "y", "x", "1"), word) > 0;
  if (placement.spare || std::ranges::count(words("no", "false", "n", "0"), word) > 0) return {};
  return fail("'{}' is neither yes nor no", value);
}

Result<> fill_partition(Placement& placement, const std::string& value) {
  placement.partition = without_zero_fraction(value);
  if (contains(placement.partition, ","))
    return fail("'{}' is several partitions; give the one whose policy should hold", value);
  if (value.ends_with('*')) placement.partition.pop_back();  // sinfo's mark for the default one
  return {};
}

// A resolver reads 10.0.0.010 as 10.0.0.8, and 10.1 as 10.0.0.1: another machine would be power-cycled.
bool is_doubtful_ipv4(std::string_view address) {
  const std::string_view host = address.substr(0, address.find(':'));
  if (contains(address.substr(std::min(host.size() + 1, address.size())), ":") ||
      host.find_first_not_of("0123456789.") != std::string_view::npos)
    return false;
  const auto parts = split(host, '.');
  return parts.size() != 4 || std::ranges::any_of(parts, [](std::string_view part) {
           return !to_number<std::uint8_t>(part) || (part.size() > 1 && part.front() == '0');
         });
}

Result<> fill_bmc(Placement& placement, const std::string& value) {
  std::string_view address = value;
  if (consume(address, "https://")) {
    if (address.ends_with('/')) address.remove_suffix(1);
  } else if (const auto slash = address.find('/');
             slash != std::string_view::npos && to_number<std::uint8_t>(address.substr(slash + 1))) {
    address = address.substr(0, slash);  // NetBox adds the length of the network's prefix
  }
  if (!is_address(address)) return fail("'{}' is not a host name or an address", value);
  if (is_doubtful_ipv4(address))
    return fail("'{}' is not an address; write four numbers up to 255, with no zeros in front", value);
  placement.bmc = address;
  return {};
}

}  // namespace

Result<> fill_field(Placement& placement, InventoryField field, const std::string& value) {
  using enum InventoryField;
  if (field != partition && field != gpus && field != spare && is_placeholder(value)) return {};
  switch (field) {
    case node: break;
    case hall: placement.location.hall = without_zero_fraction(value); break;
    case rack: placement.location.rack = without_zero_fraction(value); break;
    case slot: placement.location.slot = without_zero_fraction(value); break;
    case network_switch: placement.network_switch = without_zero_fraction(value); break;
    case power_feed: placement.power_feed = without_zero_fraction(value); break;
    case driver: placement.driver = value; break;
    case model: placement.model = without_zero_fraction(value); break;
    case gpus: return fill_gpus(placement, value);
    case spare: return fill_spare(placement, value);
    case partition: return fill_partition(placement, value);
    case hypervisor: return NodeName::parse(value).map([&](const NodeName& host) { placement.hypervisor = host; });
    case bmc: return fill_bmc(placement, value);
    case bmc_pin: return parse_fingerprint(value).map([&](const std::string& pin) { placement.bmc_pin = pin; });
    case provider: placement.provider = value; break;
    case instance_id: placement.instance_id = value; break;
  }
  return {};
}

bool counts_gpus(const std::string& value) { return !is_blank(value) && gpus_in_gres(value) != 0U; }

std::string field_text(const Placement& placement, InventoryField field) {
  using enum InventoryField;
  switch (field) {
    case node: return placement.node.str();
    case hall: return placement.location.hall;
    case rack: return placement.location.rack;
    case slot: return placement.location.slot;
    case network_switch: return placement.network_switch;
    case power_feed: return placement.power_feed;
    case driver: return placement.driver;
    case model: return placement.model;
    case gpus: return std::to_string(placement.gpus);
    case spare: return placement.spare ? "yes" : "no";
    case partition: return placement.partition;
    case hypervisor: return placement.hypervisor ? placement.hypervisor->str() : "";
    case bmc: return placement.bmc;
    case bmc_pin: return placement.bmc_pin;
    case provider: return placement.provider;
    case instance_id: return placement.instance_id;
  }
  return "";
}

}  // namespace gpumend
