#include "inventory/columns.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "model/inventory.h"

namespace gpumend {
namespace {

using Field = InventoryField;
using Words = std::vector<std::string_view>;

// If two headings match one field, the surer match fills it, and the other column becomes a label.
enum class Sureness : std::uint8_t { netbox, possible, likely, own_name };

// Headings have only their letters and digits here.
struct FieldHeadings {
  Field field;
  Words likely;
  Words possible;
  Words netbox;  // only in a table that names its nodes as NetBox does
  // A heading with one of these words in it may be meant for the field.
  Words keywords;
};

const std::vector<FieldHeadings>& field_headings() {
  static const std::vector<FieldHeadings> all{
      {Field::node,
       {"nodelist", "hostlist", "hostnames", "hosts", "nodenames"},
       {"nodes", "name", "device", "devicename", "server", "servername", "machine"}},
      {Field::hall, {"datahall", "hallid", "hallname", "hallno", "hallnumber"}, {"room"}, {"location"}, {"hall"}},
      {Field::rack, {"rackid", "rackname", "rackno", "racknumber"}, {"cabinet"}, {}, {"rack", "cabinet"}},
      {Field::slot,
       {"u", "ru", "rackunit", "racku", "rackslot", "rackposition", "uposition", "positionu"},
       {},
       {"position"},
       {"slot"}},
      {Field::network_switch,
       {"leafswitch", "torswitch", "tor", "topofrackswitch", "networkswitch", "leafname"},
       {},
       {},
       {"switch", "leaf", "tor"}},
      {Field::power_feed, {"powerfeed", "pduname", "pduid", "powercircuit"}, {"feed"}, {}, {"pdu", "feed"}},
      {Field::driver, {"gpudriver", "nvidiadriver", "gpudriverversion", "nvidiadriverversion"}, {}, {}, {"driver"}},
      {Field::model, {"hardwaremodel", "servermodel", "devicetype", "modelname"}, {"gpumodel", "gputype"}, {"type"}},
      {Field::gpus,
       {"gpucount", "gpuscount", "numgpus", "numgpu", "ngpus", "numberofgpus", "noofgpus", "ofgpus", "gpuspernode",
        "gpuqty", "gpuquantity"},
       {"gres"},
       {},
       {"gpu", "gpus", "accelerator", "accelerators"}},
      {Field::spare, {"isspare", "hotspare"}, {}, {}, {"spare"}},
      {Field::partition, {"partitionname", "slurmpartition"}, {}, {}, {"partition"}},
      {Field::hypervisor, {"hypervisorhost", "hypervisorname"}, {}, {}, {"hypervisor"}},
      {Field::bmc,
       {"bmcipaddress", "bmchost", "bmchostname", "ipmiip", "ipmiaddress", "idracip", "iloip"},
       {},
       {"oobip"},
       {"bmc", "ipmi", "idrac", "ilo"}},
      {Field::bmc_pin, {"bmcfingerprint"}},
      {Field::provider, {"cloudprovider", "rentedfrom"}},
      {Field::instance_id, {"instanceid", "cloudinstanceid"}}};
  return all;
}

struct Claim {
  Field field;
  Sureness sureness;
};

bool among(const auto& all, std::string_view word) { return std::ranges::find(all, word) != all.end(); }

std::optional<Claim> claim_of(std::string_view heading) {
  if (lower(heading).starts_with(label_mark)) return std::nullopt;
  const std::string name = column_name(heading);
  // A column headed "Nodes" may hold a count, and not names.
  if (const auto field = from_name<Field>(name); field && lower(heading) != "nodes")
    return Claim{*field, Sureness::own_name};
  // "Node #" is not a node's name, and a word in another alphabet must not be passed over.
  const std::string letters = squeezed(heading);
  const bool foreign = std::ranges::any_of(heading, [](char c) { return static_cast<unsigned char>(c) >= 0x80; });
  if (foreign || letters == "node") return std::nullopt;
  if (const auto field = from_name<Field>(letters)) return Claim{*field, Sureness::likely};
  for (const FieldHeadings& each : field_headings()) {
    if (among(each.likely, letters)) return Claim{each.field, Sureness::likely};
    if (among(each.possible, letters)) return Claim{each.field, Sureness::possible};
    if (among(each.netbox, letters)) return Claim{each.field, Sureness::netbox};
  }
  return std::nullopt;
}

bool claims_node(std::string_view heading, Sureness least) {
  const auto claim = claim_of(heading);
  return claim && claim->field == Field::node && claim->sureness >= least;
}

// "GPUsInstalled (max)" as gpus, installed and max.
std::vector<std::string> words_in(std::string_view heading) {
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  std::vector<std::string> found;
  char before = ' ';
  for (const char c : heading) {
    if (is_lower(c) || is_upper(c)) {
      if (!is_upper(before) && (!is_lower(before) || is_upper(c))) found.emplace_back();
      found.back() += lower({&c, 1});
    }
    before = c;
  }
  return found;
}

std::optional<Field> resemblance_of(std::string_view heading) {
  // A heading with one of these words is about something else: "Switch Port", "BMC MAC", "GPU Memory".
  constexpr auto details =
      words("port", "ports", "outlet", "mac", "user", "username", "password", "serial", "firmware", "fw", "vendor",
            "type", "model", "memory", "mem", "gb", "gib", "power", "watts", "kw", "height", "role", "index", "spine");
  const std::vector<std::string> all = words_in(heading);
  if (std::ranges::any_of(all, [&](const std::string& word) { return among(details, word); })) return std::nullopt;
  for (const FieldHeadings& each : field_headings()) {
    if (std::ranges::any_of(all, [&](const std::string& word) { return among(each.keywords, word); }))
      return each.field;
  }
  return std::nullopt;
}

bool fills(std::span<const InventoryColumn> columns, Field field) {
  return std::ranges::any_of(columns, [&](const InventoryColumn& each) { return each.field == field; });
}

Result<> assign_field(Field field, bool from_netbox, std::vector<InventoryColumn>& columns) {
  std::multimap<Sureness, InventoryColumn*, std::greater<>> claimants;
  for (InventoryColumn& column : columns) {
    const auto claim = claim_of(column.heading);
    if (claim && claim->field == field && (from_netbox || claim->sureness != Sureness::netbox))
      claimants.emplace(claim->sureness, &column);
  }
  if (claimants.empty()) return {};
  const auto [sureness, column] = *claimants.begin();
  if (claimants.count(sureness) > 1) {
    const std::string& rival = std::next(claimants.begin())->second->heading;
    if (lower(rival) == lower(column->heading)) return fail("the column '{}' is there twice", column->heading);
    return fail(
        "the columns '{0}' and '{1}' could both be '{2}'; head one of them '{2}', and start the other's heading with "
        "'{3}'",
        column->heading, rival, field, label_mark);
  }
  column->field = field;
  // An override can match a provider only as a label.
  const bool stays_label = field == Field::provider || field == Field::instance_id;
  if ((sureness == Sureness::own_name && !stays_label) || field == Field::node) column->label.clear();
  return {};
}

// A typo in a known heading would otherwise make a label, and silently lose a failure domain.
Result<> check_spelling(const InventoryColumn& column, std::span<const InventoryColumn> columns) {
  constexpr auto real_words =
      words("cpus", "dpus", "npus", "tpus", "mode", "rank", "track", "share", "space", "drive", "drives", "nodes");
  if (among(real_words, column.label)) return {};
  for (const FieldHeadings& known : field_headings()) {
    if (!fills(columns, known.field) && edit_distance(column.label, name_of(known.field)) == 1) {
      return fail("the column '{0}' is not known; did you mean '{1}'? To keep it as a label, head it '{2}{0}'",
                  column.heading, known.field, label_mark);
    }
  }
  return {};
}

}  // namespace

std::string column_name(std::string_view heading) {
  std::string name = lower(heading);
  std::ranges::replace_if(name, [](char c) { return c == ' ' || c == '-'; }, '_');
  if (among(words("nodes", "node_name", "nodename", "host", "hostname", "host_name"), name)) return "node";
  static const std::map<std::string_view, std::string_view> others{
      {"data_hall", "hall"},  {"power", "power_feed"}, {"pdu", "power_feed"},       {"leaf", "switch"},
      {"bmc_address", "bmc"}, {"bmc_ip", "bmc"},       {"driver_version", "driver"}};
  if (const auto other = others.find(name); other != others.end()) return std::string(other->second);
  for (const std::string_view suffix : words("_id", "_name", "_no", "_number")) {
    const std::string stem = name.ends_with(suffix) ? name.substr(0, name.size() - suffix.size()) : "";
    if (among(words("hall", "rack", "slot", "switch"), stem)) return stem;
  }
  return name;
}

std::optional<TableHeader> find_inventory_header(std::string_view text) {
  const auto width = [](const TableHeader& header) {
    return std::ranges::count_if(header.headings, [](const std::string& each) { return !each.empty(); });
  };
  auto sure = find_header(text, [](std::string_view heading) { return claims_node(heading, Sureness::likely); });
  if (sure && width(*sure) > 1) return sure;
  // sinfo lines its columns up with spaces. No other table is read so, since its cells may have spaces in them.
  const auto of_sinfo = [](std::string_view heading) { return heading == "NODELIST" || heading == "HOSTNAMES"; };
  if (auto sinfo = find_header(text, of_sinfo, " "); sinfo && width(*sinfo) > 1) return sinfo;
  auto possible = find_header(text, [](std::string_view heading) { return claims_node(heading, Sureness::possible); });
  return sure && possible && width(*possible) == 1 ? sure : possible;
}

bool is_inventory_header(const TableRow& row) {
  const auto names_node = [](const std::string& cell) { return claims_node(cell, Sureness::likely); };
  const auto names_another = [](const std::string& cell) {
    const auto claim = claim_of(cell);
    return claim && claim->field != Field::node && claim->sureness >= Sureness::likely;
  };
  return std::ranges::any_of(row.cells, names_node) && std::ranges::any_of(row.cells, names_another);
}

Result<std::vector<InventoryColumn>> read_columns(std::span<const std::string> headings) {
  if (headings.size() - static_cast<std::size_t>(std::ranges::count(headings, "")) > max_columns)
    return fail("there are more than {} columns", max_columns);
  std::vector<InventoryColumn> columns;
  for (const std::string& heading : headings) {
    if (heading.size() > max_cell_bytes)
      return fail("the heading '{}' is longer than {} bytes", printable(heading, 60), max_cell_bytes);
    const std::string small = lower(heading);
    std::string_view name = small;
    consume(name, label_mark);
    columns.push_back({.heading = heading, .label = name == "nodes" ? "nodes" : column_name(trim(name))});
  }
  for (const FieldHeadings& known : field_headings()) {
    const bool from_netbox = std::ranges::any_of(columns, [](const InventoryColumn& each) {
      return each.field == Field::node && lower(each.heading) == "name";
    });
    if (const auto assigned = assign_field(known.field, from_netbox, columns); !assigned) return failure(assigned);
  }
  for (InventoryColumn& column : columns) {
    if (column.label.empty()) continue;
    if (std::ranges::count(columns, column.label, &InventoryColumn::label) > 1)
      return fail("the column '{}' is there twice", column.heading);
    if (column.field || lower(column.heading).starts_with(label_mark)) continue;
    if (const auto spelt = check_spelling(column, columns); !spelt) return failure(spelt);
    if (const auto field = resemblance_of(column.heading); field && !fills(columns, *field)) column.resembles = field;
  }
  return columns;
}

Result<> check_label(const InventoryColumn& column, const std::string& value) {
  // "4", or "4x H100".
  if (!column.resembles || (column.resembles == Field::gpus && !is_digit(value.front()))) return {};
  return fail("the column '{0}' may be meant for '{1}'. If so, head it '{1}'. To keep it as a label, head it '{2}{0}'",
              column.heading, *column.resembles, label_mark);
}

std::vector<std::string> describe_columns(std::span<const InventoryColumn> columns) {
  std::vector<std::string> fields;
  std::vector<std::string> labels;
  for (const InventoryColumn& column : columns) {
    const std::string_view name = column.field ? name_of(*column.field) : column.label;
    if (name.empty()) continue;
    (column.field ? fields : labels)
        .push_back(column.heading == name ? column.heading : fmt::format("'{}' as {}", column.heading, name));
  }
  std::vector<std::string> notes{fmt::format("Columns read: {}.", join(fields, ", "))};
  if (!labels.empty())
    notes.push_back(fmt::format("Columns kept as labels, which only policy overrides use: {}.", join(labels, ", ")));
  if (!fills(columns, Field::gpus))
    notes.push_back(fmt::format("There is no column 'gpus', so each node is taken to have {}.", Placement().gpus));
  return notes;
}

}  // namespace gpumend
