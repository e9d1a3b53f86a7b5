#include "inventory/checks.h"

#include <arpa/inet.h>

#include "base/text.h"
#include "inventory/cells.h"

namespace gpumend {
namespace {

constexpr std::size_t max_labels = 2'000'000;
constexpr std::size_t max_inventory_bytes = 64U << 20U;

// An address with Redfish's or IPMI's standard port is the same BMC as the address without a port.
std::string bmc_identity(const std::string& address) {
  std::string identity = lower(address);
  for (const std::string_view end : words(":443", ":623", ".")) {
    if (identity.ends_with(end)) identity.resize(identity.size() - end.size());
  }
  // An IPv6 address has many spellings.
  std::string_view bare = identity;
  if (bare.starts_with('[') && bare.ends_with(']')) bare = bare.substr(1, bare.size() - 2);
  std::string bytes(sizeof(in6_addr), '\0');
  return ::inet_pton(AF_INET6, std::string(bare).c_str(), bytes.data()) == 1 ? bytes : identity;
}

}  // namespace

std::string loose_spelling(std::string_view value) {
  std::string text = lower(fmt::format("{}", fmt::join(split_words(value), " ")));
  for (const std::string_view end : words(".", "*", ".0")) {
    if (text.ends_with(end)) text.resize(text.size() - end.size());
  }
  return text;
}

Result<> InventorySize::add(const Placement& row, const HostListSize& hosts) {
  std::size_t bytes = row.location.hall.size() + row.location.rack.size() + row.location.slot.size() +
                      row.network_switch.size() + row.power_feed.size() + row.driver.size() + row.model.size() +
                      row.partition.size() + (row.hypervisor ? row.hypervisor->str().size() : 0) + row.bmc.size() +
                      row.bmc_pin.size() + row.provider.size() + row.instance_id.size();
  for (const auto& [name, value] : row.labels) {
    bytes += name.size() + value.size();
    label_names_.insert(name);
  }
  nodes_ += hosts.hosts;
  labels_ += hosts.hosts * row.labels.size();
  bytes_ += hosts.bytes + (hosts.hosts * bytes);
  if (nodes_ > max_hosts) return fail("there are more than {} nodes", max_hosts);
  if (label_names_.size() > max_columns) return fail("there are more than {} columns", max_columns);
  if (labels_ > max_labels)
    return fail("the nodes have more than {} labels in all; leave out columns that no override uses", max_labels);
  if (bytes_ > max_inventory_bytes)
    return fail("written out for each node, the values come to more than {}", format_size(max_inventory_bytes));
  return {};
}

Result<> InventoryConsistency::add(const Placement& node) {
  return check_spellings(node).and_then([&] { return check_bmc(node); }).and_then([&] { return check_site(node); });
}

// "Leaf-A" and "leaf-a" would otherwise be two failure domains, each half the size.
Result<> InventoryConsistency::check_spellings(const Placement& node) {
  for (const InventoryField field :
       {InventoryField::node, InventoryField::hypervisor, InventoryField::hall, InventoryField::rack,
        InventoryField::network_switch, InventoryField::power_feed, InventoryField::partition}) {
    const std::string value = field_text(node, field);
    if (value.empty()) continue;
    // A hypervisor may have a row of its own, so it is spelt as a node is.
    const bool is_machine = field == InventoryField::node || field == InventoryField::hypervisor;
    const auto key =
        is_machine ? std::pair(InventoryField::node, lower(value)) : std::pair(field, loose_spelling(value));
    const auto& [first, its_field] = spellings_.try_emplace(key, &node, field).first->second;
    if (const std::string other = field_text(*first, its_field); other != value)
      return fail("{}: '{}' is spelt '{}' in the row of {}; use one spelling", field, value, other, first->node.str());
  }
  return {};
}

// If two machines shared a BMC, a power cycle of one would hit the other.
Result<> InventoryConsistency::check_bmc(const Placement& node) {
  if (node.bmc.empty()) return {};
  if (node.hypervisor) return fail("a virtual machine has no BMC; give it in the row of {}", node.hypervisor->str());
  const Placement& first = *bmcs_.try_emplace(bmc_identity(node.bmc), &node).first->second;
  if (&first != &node) return fail("bmc: {} and {} cannot both have {}", first.node.str(), node.node.str(), node.bmc);
  return {};
}

// A rack is known by its hall and its name, so the racks R01 of two sites would be taken for one.
Result<> InventoryConsistency::check_site(const Placement& node) {
  const Location& at = node.location;
  if (at.rack.empty()) return {};
  for (const std::string_view label : words("site", "datacenter", "data_center", "datacentre", "data_centre", "dc",
                                            "building", "location", "floor", "room", "cage", "pod", "aisle", "row")) {
    const auto own = node.labels.find(std::string(label));
    // If the row also has a hall, its location is more likely a place within that hall than a site.
    if (own == node.labels.end() || (label == "location" && !at.hall.empty())) continue;
    const Placement& first = *sites_.try_emplace({at.hall, at.rack, label}, &node).first->second;
    if (const std::string& other = first.labels.at(own->first); lower(other) != lower(own->second)) {
      return fail(
          "{} and {} would share the rack '{}', but the column '{}' has them in '{}' and '{}'. Tell the racks apart in "
          "a column 'hall', or rename that column",
          first.node.str(), node.node.str(), at.rack, label, other, own->second);
    }
  }
  return {};
}

Result<> check_merged(const Inventory& present, const Inventory& added) {
  std::vector<const Placement*> all;
  for (const auto& [name, node] : present) {
    if (!added.contains(name)) all.push_back(&node);
  }
  for (const auto& [name, node] : added) all.push_back(&node);
  InventorySize size;
  for (const Placement* node : all) {
    if (auto fits = size.add(*node, {1, node->node.str().size()}); !fits) return fits;
  }
  InventoryConsistency consistency;
  for (const Placement* node : all) {
    if (auto agrees = consistency.add(*node); !agrees) return agrees;
  }
  return {};
}

}  // namespace gpumend
