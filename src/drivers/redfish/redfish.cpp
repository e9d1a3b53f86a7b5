#include "drivers/redfish/redfish.h"

#include "base/text.h"
#include "drivers/document.h"
#include "platform/clock.h"

namespace gpumend {
namespace {

constexpr std::size_t max_collection_pages = 100;
constexpr std::size_t max_members = 32;  // of systems, managers and logs
constexpr std::size_t entries_per_log = 300;
constexpr std::size_t max_log_bytes = max_saved_evidence_bytes * 9 / 10;
constexpr int timeouts_per_log = 3;

// The first of each that a BMC allows is used.
constexpr std::array<std::pair<std::string_view, PowerCommand>, 6> reset_types{
    {{"On", PowerCommand::on},
     {"ForceOn", PowerCommand::on},
     {"ForceOff", PowerCommand::off},
     {"GracefulShutdown", PowerCommand::shut_down},
     {"GracefulRestart", PowerCommand::restart},
     {"PowerCycle", PowerCommand::cycle}}};

std::string link_at(const Document& resource, Path path) { return text_at(at(resource, path), {"@odata.id"}); }

std::string id_of(std::string_view link) {
  while (link.ends_with('/')) link.remove_suffix(1);
  return std::string(link.substr(link.rfind('/') + 1));
}

std::string reason_in(const HttpReply& reply) {
  if (reply.status == 401) return "the user or the password is wrong";
  const Document body = parse_document(reply.body).value_or(Document());
  for (const Document& each : list_at(body, {"error", "@Message.ExtendedInfo"})) {
    if (!text_at(each, {"Message"}).empty()) return printable(text_at(each, {"Message"}), 300);
  }
  return printable(text_at(body, {"error", "message"}), 300);
}

// Journals, dumps, consoles and records of who logged in are large, and say nothing of the hardware.
bool tells_of_hardware(const std::string& log) {
  return std::ranges::none_of(words("journal", "dump", "audit", "postcode", "hostlogger", "maintenance"),
                              [&](std::string_view word) { return contains(lower(id_of(log)), word); });
}

// The latest entries of a long log are at one of its ends, so the middle is not read.
void skip_to_end(std::string& link, const Document& count) {
  constexpr std::string_view key = "skip=";
  if (!contains(link, key) || !count.is_number_unsigned()) return;
  const std::size_t start = link.find(key) + key.size();
  const std::size_t length = std::min(link.find_first_not_of("0123456789", start), link.size()) - start;
  const auto next = to_number<std::size_t>(link.substr(start, length));
  if (next && *next + entries_per_log < count.get<std::size_t>())
    link.replace(start, length, std::to_string(count.get<std::size_t>() - entries_per_log));
}

class Redfish final : public Bmc {
 public:
  Redfish(CurlClient client, std::string name, std::string authorization, Duration timeout)
      : client_(std::move(client)),
        name_(std::move(name)),
        authorization_(std::move(authorization)),
        timeout_(timeout) {}

  // A GPU baseboard is a system of its own, and resetting that would leave the host running without its GPUs.
  Result<> find_system(const std::string& wanted, const std::stop_token& stop) {
    auto all = members("/redfish/v1/Systems", stop);
    if (!all) return failure(all);
    systems_ = std::move(*all);
    std::vector<std::string> ids;
    std::vector<std::string> hosts;
    for (const std::string& link : systems_) {
      const std::string& id = ids.emplace_back(id_of(link));
      if (wanted.empty() ? id.starts_with("HGX_") : id != wanted) continue;
      const auto system = get(link, stop);
      if (!system) return failure(system);
      if (!wanted.empty() || systems_.size() == 1 || at(*system, {"Bios"}).is_object()) hosts.push_back(link);
    }
    if (hosts.size() != 1) {
      return fail("the BMC {} has the systems [{}], and {}; set redfish.system", name_, printable(join(ids, ", "), 200),
                  wanted.empty() ? "it is not clear which is the host" : "none is " + wanted);
    }
    path_ = hosts.front();
    return {};
  }

  Result<PowerState> power(const std::stop_token& stop) override {
    return get(path_, stop).and_then([&](const Document& system) -> Result<PowerState> {
      const std::string state = text_at(system, {"PowerState"});
      if (state == "On" || state == "Paused") return PowerState::on;
      if (state == "Off") return PowerState::off;
      if (state == "PoweringOn" || state == "PoweringOff") return PowerState::changing;
      return fail("the BMC {} gave no power state, but '{}'", name_, printable(state, 60));
    });
  }

  Result<std::set<PowerCommand>> commands(const std::stop_token& stop) override {
    const auto system = get(path_, stop);
    if (!system) return failure(system);
    const Document& reset = at(*system, {"Actions", "#ComputerSystem.Reset"});
    target_ = text_at(reset, {"target"});
    if (target_.empty()) return fail("the BMC {} has no reset action for {}", name_, printable(path_, 100));
    Document::array_t allowed = list_at(reset, {"ResetType@Redfish.AllowableValues"});
    if (const std::string link = text_at(reset, {"@Redfish.ActionInfo"}); allowed.empty() && !link.empty()) {
      const auto info = get(link, stop);
      if (!info) return failure(info);
      for (const Document& parameter : list_at(*info, {"Parameters"})) {
        if (text_at(parameter, {"Name"}) == "ResetType") allowed = list_at(parameter, {"AllowableValues"});
      }
    }
    if (allowed.empty()) allowed = {"On", "ForceOff"};  // it need not say, and then only these are safe to assume
    std::set<PowerCommand> offered;
    for (const auto& [word, command] : reset_types) {
      if (std::ranges::count(allowed, Document(word)) > 0 && offered.insert(command).second) words_[command] = word;
    }
    return offered;
  }

  Sent send(PowerCommand command) override {
    if (const auto known = words_.empty() ? commands({}) : std::set<PowerCommand>(); !known)
      return {ActionOutcome::not_issued, known.error().message};
    client_.disconnect();
    const auto reply = call({"POST", target_, {}, dump_document({{"ResetType", words_[command]}})}, {});
    if (!reply) return {client_.was_sent() ? ActionOutcome::failed : ActionOutcome::not_issued, reply.error().message};
    if (reply->ok()) return {ActionOutcome::done, ""};
    const bool refused = reply->status < 500 || reply->status == 501;
    return {refused ? ActionOutcome::not_issued : ActionOutcome::failed, complaint(words_[command], *reply).message};
  }

  // Some BMCs take it only in the system's pending settings. Some read `Once` back as `Continuous`, which would
  // wipe the machine at every start, so that is an error.
  Result<> boot_from_network(bool once, const std::stop_token& stop) override {
    Document boot{{"BootSourceOverrideEnabled", once ? "Once" : "Disabled"}};
    if (once) boot["BootSourceOverrideTarget"] = "Pxe";
    std::string place = path_;
    Result<> set = patch(place, {{"Boot", boot}}, stop);
    if (!set) place = link_at(get(path_, stop).value_or(Document()), {"@Redfish.Settings", "SettingsObject"});
    if (!set && !place.empty()) set = patch(place, {{"Boot", boot}}, stop);
    if (!set || !once) return set;
    return get(place, stop).and_then([&](const Document& read) {
      const std::string enabled = text_at(read, {"Boot", "BootSourceOverrideEnabled"});
      if (enabled == "Once" && text_at(read, {"Boot", "BootSourceOverrideTarget"}) == "Pxe") return Result<>();
      return Result<>(fail("the BMC {} {}", name_,
                           enabled == "Continuous" ? "turns a network boot for once into one for ever"
                                                   : "did not take the network boot"));
    });
  }

  Result<> locate(bool on, const std::stop_token& stop) override {
    const auto system = get(path_, stop);
    if (!system) return failure(system);
    std::vector<std::string> places{path_};
    for (const Document& chassis : list_at(*system, {"Links", "Chassis"})) places.push_back(link_at(chassis, {}));
    Result<> done = fail("the BMC {} has no locator", name_);
    for (const std::string& place : std::span(places).first(std::min<std::size_t>(places.size(), 2))) {
      const Document resource = get(place, stop).value_or(Document());
      if (at(resource, {"LocationIndicatorActive"}).is_boolean())
        done = patch(place, {{"LocationIndicatorActive", on}}, stop);
      // Each of the two ways to be on is the only one for some BMCs.
      for (const char* word : {on ? "Blinking" : "Off", on ? "Lit" : "Off"}) {
        if (!done && at(resource, {"IndicatorLED"}).is_string()) done = patch(place, {{"IndicatorLED", word}}, stop);
      }
      if (done) break;
    }
    return done;
  }

  // The latest entries of every log, as one collection that `gpumend diagnose` reads.
  Result<std::string> event_log(const std::stop_token& stop) override {
    end_ = steady_clock() + timeouts_per_log * timeout_;
    std::vector<std::string> owners = members("/redfish/v1/Managers", stop).value_or(std::vector<std::string>());
    owners.insert(owners.end(), systems_.begin(), systems_.end());
    std::vector<std::string> lines;
    Result<> read = fail("the BMC {} has no event log", name_);
    for (const std::string& owner : owners) {
      const std::string services = link_at(get(owner, stop).value_or(Document()), {"LogServices"});
      if (services.empty()) continue;
      for (const std::string& log : members(services, stop).value_or(std::vector<std::string>())) {
        if (!tells_of_hardware(log)) continue;
        if (Result<> one = read_log(log, lines, stop); !read) read = std::move(one);
      }
    }
    if (!read && lines.empty()) return failure(read);
    std::size_t bytes = 0;
    std::erase_if(lines, [&](const std::string& line) { return (bytes += line.size() + 2) > max_log_bytes; });
    return fmt::format("{{\"@odata.type\": \"#LogEntryCollection.LogEntryCollection\", \"Members\": [\n{}\n]}}\n",
                       join(lines, ",\n"));
  }

 private:
  Result<HttpReply> call(HttpRequest request, const std::stop_token& stop) {
    // The password goes to this BMC alone, whatever its links say.
    if (!request.path.starts_with('/'))
      return fail("the BMC {} gave a link that is not a path: '{}'", name_, printable(request.path, 100));
    request.headers.insert(
        {{"Authorization", authorization_}, {"Accept", "application/json"}, {"OData-Version", "4.0"}});
    return client_.send(request, stop);
  }

  [[nodiscard]] Error complaint(const std::string& what, const HttpReply& reply) const {
    const std::string reason = reason_in(reply);
    return {fmt::format("the BMC {} answered {} to {}{}", name_, reply.status, printable(what, 100),
                        reason.empty() ? "" : ": " + reason)};
  }

  Result<Document> get(const std::string& path, const std::stop_token& stop) {
    if (steady_clock() >= end_) return fail("the BMC {} is too slow", name_);
    auto reply = call({.path = path}, stop);
    if (reply && reply->status / 100 == 3) reply = call({.path = reply->headers["location"]}, stop);
    if (!reply) return failure(reply);
    if (!reply->ok()) return tl::unexpected(complaint(path, *reply));
    etag_ = reply->headers["etag"];
    return parse_document(reply->body).map_error([&](const Error& error) {
      return Error{fmt::format("the BMC {} answered {}, but {}", name_, printable(path, 100), error.message)};
    });
  }

  Result<> patch(const std::string& path, const Document& change, const std::stop_token& stop) {
    const auto current = get(path, stop);
    if (!current) return failure(current);
    HttpRequest request{"PATCH", path, {}, dump_document(change)};
    if (const std::string tag = etag_.empty() ? text_at(*current, {"@odata.etag"}) : etag_; !tag.empty())
      request.headers["If-Match"] = tag;
    auto reply = call(request, stop);
    // Some do not accept their own weak tags.
    if (reply && (reply->status == 412 || reply->status == 428)) {
      request.headers["If-Match"] = "*";
      reply = call(request, stop);
    }
    if (!reply) return failure(reply);
    return reply->ok() ? Result<>() : tl::unexpected(complaint("a change of " + path, *reply));
  }

  Result<> walk(std::string link, const std::function<void(const Document&)>& take, const std::stop_token& stop) {
    std::size_t taken = 0;
    for (std::set<std::string> seen; !link.empty() && seen.size() < max_collection_pages && seen.insert(link).second;) {
      const auto page = get(link, stop);
      if (!page) return failure(page);
      std::ranges::for_each(list_at(*page, {"Members"}), take);
      link = text_at(*page, {page->contains("@odata.nextLink") ? "@odata.nextLink" : "Members@odata.nextLink"});
      taken += list_at(*page, {"Members"}).size();
      if (taken >= entries_per_log) skip_to_end(link, at(*page, {"Members@odata.count"}));
    }
    return {};
  }

  Result<std::vector<std::string>> members(const std::string& collection, const std::stop_token& stop) {
    std::vector<std::string> links;
    const auto take = [&](const Document& member) {
      if (links.size() < max_members) links.push_back(link_at(member, {}));
    };
    return walk(collection, take, stop).map([&] { return links; });
  }

  Result<> read_log(const std::string& log, std::vector<std::string>& lines, const std::stop_token& stop) {
    std::vector<std::pair<std::string, std::string>> entries;  // when, and what
    const auto take = [&](const Document& entry) {
      Document kept = Document::object();
      for (const char* key : {"@odata.id", "Created", "Severity", "MessageSeverity", "Message", "MessageId",
                              "MessageArgs", "SensorType", "SensorNumber", "EntryCode", "Resolved"}) {
        if (entry.contains(key)) kept[key] = entry[key];
      }
      entries.emplace_back(text_at(entry, {"Created"}), dump_document(kept));
    };
    Result<> read = get(log, stop).and_then(
        [&](const Document& service) { return walk(link_at(service, {"Entries"}), take, stop); });
    std::ranges::stable_sort(entries, {}, &std::pair<std::string, std::string>::first);
    for (auto& entry : std::span(entries).last(std::min(entries.size(), entries_per_log)))
      lines.push_back(std::move(entry.second));
    return read;
  }

  CurlClient client_;
  std::string name_;
  std::string authorization_;
  Duration timeout_;
  Instant end_ = Instant::max();
  std::vector<std::string> systems_;
  std::string path_;    // of the host's system
  std::string target_;  // of its reset action
  std::map<PowerCommand, std::string> words_;
  std::string etag_;  // of the last resource that was read
};

}  // namespace

BmcConnector redfish_connector(RedfishOptions options) {
  return [options = std::move(options)](const HostAccess& host,
                                        const std::stop_token& stop) -> Result<std::unique_ptr<Bmc>> {
    const auto password = options.password.read();
    if (!password) return failure(password);
    HttpRoute route = options.tls;
    if (!host.pin.empty()) route.pin = host.pin;
    const bool bare_ipv6 = std::ranges::count(host.bmc, ':') > 1 && !host.bmc.starts_with('[');
    auto client = CurlClient::create("https://" + (bare_ipv6 ? "[" + host.bmc + "]" : host.bmc), options.timeout,
                                     std::move(route));
    if (!client) return failure(client);
    auto bmc = std::make_unique<Redfish>(std::move(*client), host.bmc,
                                         "Basic " + to_base64(options.user + ":" + *password), options.timeout);
    if (const auto found = bmc->find_system(options.system, stop); !found) return failure(found);
    return bmc;
  };
}

}  // namespace gpumend
