#include <algorithm>

#include "detect/evidence/recorder.h"
#include "fabric/readers.h"

namespace gpumend {
namespace {

// "4xHDR", by the nominal rate of a lane.
double gbits_of_lanes(std::string_view rate) {
  const std::string word = squeezed(rate);
  for (const auto& [name, lane] : {std::pair{"xsdr", 2.5},
                                   {"xddr", 5},
                                   {"xqdr", 10},
                                   {"xfdr10", 10},
                                   {"xfdr", 14},
                                   {"xedr", 25},
                                   {"xhdr", 50},
                                   {"xndr", 100},
                                   {"xxdr", 200}}) {
    if (word.ends_with(name)) return lane * leading_number(word).value_or(0);
  }
  return 0;
}

// A managed switch calls itself "MF0;NAME:MODEL/U1", and one chip of a chassis "MF0;NAME:MODEL/L03/U1".
std::string switch_name(std::string_view description) {
  if (!consume(description, "MF0;")) return device_name(description);
  const std::string_view chip = description.substr(std::min(description.find('/'), description.size()));
  return device_name(fmt::format("{}{}", description.substr(0, description.find(':')), chip == "/U1" ? "" : chip));
}

struct End {
  bool is_switch = false;
  std::string description;
  Port port;
};

// Names are assigned last, because a name that several devices share cannot be used.
class Collector {
 public:
  void add_switch(const End& end) { switches_[end.port.guid] = switch_name(end.description); }

  // A cable is listed from each of its switches.
  void add_link(End near, End far, double gbits) {
    if (contains(far.description, "Aggregation Node")) return;  // SHARP's, inside the switch
    if (far.is_switch) add_switch(far);
    if (far.is_switch && std::tie(far.port.guid, far.port.name) < std::tie(near.port.guid, near.port.name))
      std::swap(near, far);
    const std::string key = near.port.guid + ":" + near.port.name;
    cables_.try_emplace(key, Cable{std::move(near), std::move(far), gbits});
  }

  Result<Survey> finish(const std::string& origin) {
    if (switches_.empty()) return fail("ibnetdiscover reached no switch; the link of the host that ran it may be down");
    Survey survey{.sources = {LinkSource::infiniband}};
    std::map<std::string, int> uses;
    for (const auto& [guid, name] : switches_) ++uses[name];
    for (auto& [guid, name] : switches_) {
      if (name.empty() || uses.at(name) > 1) name += (name.empty() ? "" : "-") + guid;
      survey.seen.insert(name);
    }
    for (auto& [key, cable] : cables_) {
      Link link{.near = cable.near.port, .far = cable.far.port, .to_host = !cable.far.is_switch, .gbits = cable.gbits};
      link.near.device = switches_.at(link.near.guid);
      if (link.to_host) {
        name_adapter(cable.far.description, link.far);
      } else {
        link.far.device = switches_.at(link.far.guid);
        if (link.far.device < link.near.device) std::swap(link.near, link.far);
      }
      if (link.to_host && link.far.guid == origin) survey.origin = link.near.device;
      survey.links.push_back(std::move(link));
    }
    return survey;
  }

 private:
  struct Cable {
    End near;
    End far;
    double gbits = 0;
  };

  // The description is "HOST ADAPTER" once the host has set it. Until then it is the vendor's text.
  static void name_adapter(const std::string& description, Port& port) {
    const auto words = split_words(description);
    const std::string number = std::exchange(port.name, "");
    if (words.empty() || words.size() > 2 || !NodeName::parse(words.front())) return;
    port.device = words.front();
    port.name = words.size() == 2 ? device_name(words.back()) : "";
    if (number != "1") port.name += "/" + number;
  }

  std::map<std::string, std::string> switches_;  // names by GUID
  std::map<std::string, Cable> cables_;
};

End end_of(bool is_switch, std::string_view guid, std::string_view number, std::string_view lid,
           std::string_view description) {
  return {is_switch,
          std::string(description),
          {.name = std::string(number), .guid = plain_guid(guid), .lid = to_number<std::uint16_t>(lid).value_or(0)}};
}

}  // namespace

Result<Survey> read_ibnetdiscover(std::string_view text) {
  static const Pattern heading = pattern(R"x(^(Switch|Ca|Rt)\s+\d+ "(\w-(\w+))"\s+# "(.*)"(?:.* lid (\d+))?)x");
  static const Pattern cable = pattern(
      R"x(^\[(\d+)\](?:\[ext \d+\])?\s+"((\w)-(\w+))"\[(\d+)\](?:\[ext \d+\])?(?:\((\w+)\))?\s+# "(.*)" lid (\d+) (\S+))x");
  // With --ports
  static const Pattern row = pattern(
      R"(^SW +(\d+) +(\d+) (0x\w+) (\d+x \S+) +(?:- (\w\w) +(\d+) +(\d+) (0x\w+) \( '(.*)' - '(.*)' \)|'(.*)'))");
  Collector collector;
  std::optional<End> current;
  std::set<std::string, std::less<>> described;
  std::set<std::string> mentioned;
  std::size_t number = 0;
  for (std::string_view line : split(text, '\n')) {
    ++number;
    line = trim(line);
    if (line.starts_with('[')) {
      if (!current) continue;
      const auto parts = cable.capture(line);
      if (parts.empty()) return fail("line {} is not a link: '{}'", number, printable(line, 80));
      mentioned.emplace(parts[2]);
      End near = *current;
      near.port.name = parts[1];
      const bool to_switch = parts[3] == "S";
      collector.add_link(
          near, end_of(to_switch, to_switch || parts[6].empty() ? parts[4] : parts[6], parts[5], parts[8], parts[7]),
          gbits_of_lanes(parts[9]));
    } else if (const auto parts = heading.capture(line); !parts.empty()) {
      described.emplace(parts[2]);
      current = parts[1] == "Switch" ? std::optional(end_of(true, parts[3], "", parts[5], parts[4])) : std::nullopt;
      if (current) collector.add_switch(*current);
    } else if (const auto cells = row.capture(line); !cells.empty()) {
      const End near = end_of(true, cells[3], cells[2], cells[1], cells[5].empty() ? cells[11] : cells[9]);
      collector.add_switch(near);
      described.insert(fmt::format("port {} of {}", cells[2], cells[3]));
      if (cells[5] == "SW") mentioned.insert(fmt::format("port {} of {}", cells[7], cells[8]));
      if (!cells[5].empty())
        collector.add_link(near, end_of(cells[5] == "SW", cells[8], cells[7], cells[6], cells[10]),
                           gbits_of_lanes(cells[4]));
    } else if (line.starts_with("SW ") || line.starts_with("Switch")) {
      return fail("line {} is cut off or damaged: '{}'", number, printable(line, 80));
    }
  }
  // Links that are missing from half a file must not be taken for down.
  for (const std::string& each : mentioned) {
    if (!described.contains(each)) return fail("it is cut off: it does not describe {}", each);
  }
  static const Pattern origin = pattern(R"(# Initiated from node \w+ port (\w+))");
  const auto named = origin.capture(text.substr(0, 4096));
  return collector.finish(named.empty() ? "" : plain_guid(named[1]));
}

}  // namespace gpumend
