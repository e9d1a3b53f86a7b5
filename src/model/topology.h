#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/named.h"
#include "base/time.h"
#include "model/node_name.h"

// The cables of a fabric, and what tools say of them.
namespace gpumend {

struct Port {
  std::string device;  // a switch, whose name is a valid NodeName; or a host, empty if it has none
  std::string name;    // a switch's number or interface, or a host's adapter, which is its rail
  std::string guid;    // of the switch, or of the adapter's port
  std::uint64_t lid = 0;

  // "leaf1:3"
  [[nodiscard]] std::string str() const {
    const std::string& owner = device.empty() ? guid : device;
    return name.empty() ? owner : owner + ":" + name;
  }
  bool operator==(const Port&) const = default;
};

// The first two show a link's state. The others only say what is meant to be.
enum class LinkSource : std::uint8_t { infiniband, lldp, slurm, inventory };
constexpr auto names_of(LinkSource) { return words("infiniband", "lldp", "slurm", "inventory"); }
constexpr bool observed(LinkSource source) { return source <= LinkSource::lldp; }

enum class LinkState : std::uint8_t { up, unseen, down, disabled };
constexpr auto names_of(LinkState) { return words("up", "unseen", "down", "disabled"); }

struct Link {
  Port near;  // always of a switch
  Port far;
  bool to_host = false;
  std::optional<NodeName> node;  // that host, if the fleet has it
  LinkSource source = LinkSource::infiniband;
  LinkState state = LinkState::up;
  double gbits = 0;       // 0 if it is not known
  double best_gbits = 0;  // that it has had

  [[nodiscard]] std::string id() const { return near.name.empty() ? near.device + ":" + far.device : near.str(); }
  // "leaf1:3 - spine1:1"
  [[nodiscard]] std::string str() const { return near.str() + " - " + far.str(); }
  bool operator==(const Link&) const = default;
};

// By their ids. A link that is gone stays, since only an earlier survey knows its far end.
using Links = std::map<std::string, Link>;

struct PortReport {
  std::optional<LinkState> state;
  double gbits = 0;
  std::map<std::string, double> counters;  // by their names in sysfs; one that is absent is 0
};

enum class Counted : std::uint8_t { none, some, all };

// One look at the fabric, from any number of tools and files.
struct Survey {
  std::vector<Link> links;
  std::set<LinkSource> sources;
  std::string origin;                         // the switch next to where ibnetdiscover ran
  std::set<std::string> seen;                 // devices that listed their own links
  std::set<std::string> bridges;              // LLDP neighbours that say they switch or route
  std::map<std::string, PortReport> ports;    // by "GUID:NUMBER" of a switch's, or the GUID of an adapter's
  Counted counted = Counted::none;            // of the InfiniBand ports
  std::map<std::string, std::string> optics;  // by Port::str
  std::vector<std::string> failures;          // of whole sources
  std::vector<std::string> problems;
};

}  // namespace gpumend
