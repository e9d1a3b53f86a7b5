// lldpctl's plain and keyvalue forms, of one host.

#include "detect/evidence/recorder.h"
#include "fabric/readers.h"
#include "model/host_list.h"

namespace gpumend {
namespace {

constexpr std::size_t most_alike = 10'000;

struct Neighbour {
  std::string interface;
  std::string name;
  std::string address;
  std::string port;
  std::string port_description;
  bool bridges = false;
};

// Converts both forms to the keyvalue form.
std::pair<std::string, std::string_view> field_of(std::string_view line, std::string& interface) {
  static const Pattern pair = pattern(R"(^lldp\.(.+?)\.(via|chassis\.[^=]+|port\.[^=]+)=(.*))");
  if (const auto parts = pair.capture(line); !parts.empty()) {
    interface = parts[1];
    return {std::string(parts[2]), parts[3]};
  }
  const std::string_view key = line.substr(0, line.find(':'));
  const std::string_view value = trim(line.substr(std::min(line.size(), key.size() + 1)));
  const std::string_view first = value.substr(0, value.find_first_of(" ,"));
  const std::string_view rest = trim(value.substr(std::min(value.size(), first.size() + 1)));
  if (key == "Interface") {
    interface = first;
    return {"via", ""};
  }
  if (key == "SysName") return {"chassis.name", value};
  if (key == "ChassisID") return {"chassis.mac", rest};
  if (key == "Capability") return {fmt::format("chassis.{}.enabled", first), rest};
  if (key == "PortID") return {fmt::format("port.{}", first), rest};
  return {key == "PortDescr" ? "port.descr" : "", value};
}

void take(const std::string& key, std::string_view value, Neighbour& neighbour) {
  if (key == "chassis.name") neighbour.name = value;
  if (key == "chassis.mac") neighbour.address = value;
  if (key == "port.ifname" || key == "port.local" || key == "port.ifalias") neighbour.port = value;
  if (key == "port.descr" || (key == "port.mac" && neighbour.port_description.empty()))
    neighbour.port_description = value;
  if ((key == "chassis.Bridge.enabled" || key == "chassis.Router.enabled") && value == "on") neighbour.bridges = true;
}

// Any neighbour can choose this name, and it may be passed to a site's command, so it is cleaned.
std::string port_name(std::string_view text) {
  std::vector<std::string> parts;
  for (const std::string_view each : split(text.substr(0, 64), '/')) parts.push_back(device_name(each));
  return join(parts, "/");
}

}  // namespace

Result<Survey> read_lldp(std::string_view text, std::string_view host) {
  const std::string owner = device_name(host);
  if (owner.empty())
    return fail("it does not say whose neighbours these are; put 'HOST: ' before each line, as pdsh and clush do");
  Survey survey{.sources = {LinkSource::lldp}};
  std::vector<Neighbour> neighbours;
  std::size_t number = 0;
  for (std::string_view line : split(text, '\n')) {
    ++number;
    line = trim(line);
    std::string interface;
    const auto [key, value] = field_of(line, interface);
    if (key != "via" && (contains(line, ".via=") || contains(line, ", via: ")))
      return fail("line {} has an unknown prefix: '{}'", number, printable(line, 80));
    if (key == "via" || line == "LLDP neighbors:") survey.seen.insert(owner);
    if (key == "via") neighbours.push_back({interface});
    if (!neighbours.empty()) take(key, trim(value), neighbours.back());
  }
  // clush -b merges hosts that printed the same. That can happen only to hosts with no neighbours.
  if (host.find_first_of("[,") != std::string_view::npos) {
    if (!neighbours.empty()) return fail("several hosts cannot be on the same port of a switch");
    survey.seen.clear();
    for (const NodeName& each : expand_at_most(host, most_alike).value_or(std::vector<NodeName>()))
      survey.seen.insert(each.str());
  }
  for (const Neighbour& each : neighbours) {
    const std::string device = device_name(each.name.empty() ? each.address : each.name);
    const std::string port = port_name(each.port.empty() ? each.port_description : each.port);
    if (device.empty() || port.empty()) {
      survey.problems.push_back(
          fmt::format("the neighbour of {}:{} gives no name or no port", owner, port_name(each.interface)));
      continue;
    }
    if (each.bridges) survey.bridges.insert(device);
    survey.links.push_back(
        {.near = {device, port}, .far = {owner, port_name(each.interface)}, .source = LinkSource::lldp});
  }
  return survey;
}

}  // namespace gpumend
