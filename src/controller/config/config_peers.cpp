// The outside systems that ask for repairs, and those that are told of them.

#include "controller/config/config_sections.h"
#include "engine/requests.h"

namespace gpumend {
namespace {

namespace fs = std::filesystem;

void check_name(const std::string& name, const yaml::Value& value) {
  if (!NodeName::parse(name) || name.size() > 63) value.reject("a name has up to 63 letters, digits, '.', '-' and '_'");
}

void read_caller(const yaml::Value& value, const fs::path& folder, Caller caller, Config& config) {
  const std::string token = value.require(read_secret_source(value, folder, config).read());
  if (!plausible_secret(token)) value.reject("a token is one word of 16 or more characters");
  if (!config.callers.emplace(digest(token), std::move(caller)).second) value.reject("that is another's token too");
}

void read_detector(const std::string& name, const yaml::Value& value, const fs::path& folder, const Catalog& catalog,
                   Config& config) {
  check_name(name, value);
  value.allow({"trust", "token", "labels", "conditions"});
  const auto trust = value.find("trust");
  config.settings.detectors[name] = trust ? trust->choice<DetectorTrust>() : DetectorTrust::observe;
  const auto token = value.find("token");
  const auto labels = value.find("labels");
  const auto conditions = value.find("conditions");
  const bool by_label = labels ? labels->boolean() : name == "label";
  if ((by_label || conditions) && !config.drivers.kubernetes)
    value.reject("labels and conditions need 'scheduler: {kind: kubernetes}'");
  if (token) read_caller(*token, folder, {Role::detector, name}, config);
  if (by_label) config.node_detectors.by_label.insert(name);
  if (!conditions) return;
  for (const auto& [type, asks] : conditions->entries()) {
    std::ignore = asks.require(signature_asked(catalog, asks.text()));
    if (type == "Ready" || type == "GpumendFault") asks.reject("it is no detector's word of a fault when this is true");
    if (!config.node_detectors.by_condition.try_emplace(type, name, asks.text()).second)
      asks.reject("another detector has this condition");
  }
}

Configured read_configured(const yaml::Value& value, const fs::path& folder, Config& config) {
  if (value.is_mapping()) return read_secret_source(value, folder, config);
  return value.text();
}

Endpoint read_endpoint(const yaml::Value& value, TargetKind kind, const fs::path& folder, Config& config) {
  const yaml::Value url = value.at("url");
  // Whoever has Slack's can post with it.
  Endpoint endpoint{.url = kind == TargetKind::slack ? read_secret_source(url, folder, config)
                                                     : read_configured(url, folder, config)};
  if (!url.is_mapping()) {
    if (contains(url.require(split_url(url.text())).first, "{")) url.reject("a placeholder can only follow the host");
    if (kind != TargetKind::tracker && contains(url.text(), "{")) url.reject("only a tracker's has placeholders");
    if (const auto known = check_ticket_placeholders(url.text()); !known) url.reject(known.error().message);
  }
  if (const auto method = value.find("method")) {
    constexpr auto methods = words("POST", "PUT", "PATCH", "DELETE");
    endpoint.method = method->text();
    if (std::ranges::count(methods, endpoint.method) == 0) method->reject(suggestion(endpoint.method, methods));
  }
  if (const auto body = value.find("body")) endpoint.body = read_ticket_template(*body);
  return endpoint;
}

void read_tracker(const std::string& name, const yaml::Value& value, const fs::path& folder, Target& target,
                  Config& config) {
  value.allow({"kind", "url", "headers", "timeout", "tls", "proxy", "method", "body", "reference", "close", "token"});
  std::ignore = value.at("body");
  target.topics = {Topic::ticket};
  if (const auto each = value.find("reference")) {
    target.reference_at = each->text();
    if (!target.reference_at.starts_with('/')) each->reject("expected a path into the tracker's answer, such as /key");
  }
  if (const auto close = value.find("close")) {
    close->allow({"url", "method", "body"});
    const Endpoint endpoint = read_endpoint(*close, target.kind, folder, config);
    const auto* url = std::get_if<std::string>(&endpoint.url);
    if (target.reference_at.empty() && contains(endpoint.body + (url != nullptr ? *url : ""), "{reference}"))
      close->reject("{reference} needs the key 'reference'");
    target.close = endpoint;
  }
  if (const auto token = value.find("token")) read_caller(*token, folder, {Role::tracker, name}, config);
}

Target read_target(const std::string& name, const yaml::Value& value, const fs::path& folder, Config& config) {
  check_name(name, value);
  Target target{.kind = value.at("kind").choice<TargetKind>(),
                .topics = {Topic::approval, Topic::breaker, Topic::ticket, Topic::page}};
  if (target.kind == TargetKind::tracker) read_tracker(name, value, folder, target, config);
  if (target.kind == TargetKind::slack) value.allow({"kind", "url", "timeout", "tls", "proxy", "topics"});
  if (target.kind == TargetKind::webhook) {
    value.allow({"kind", "url", "headers", "timeout", "tls", "proxy", "topics", "secret"});
    target.secret = read_secret_source(value.at("secret"), folder, config);
  }
  target.open = read_endpoint(value, target.kind, folder, config);
  if (const auto topics = value.find("topics")) {
    target.topics.clear();
    for (const yaml::Value& each : topics->items()) target.topics.insert(each.choice<Topic>());
  }
  if (const auto headers = value.find("headers")) {
    for (const auto& [header, given] : headers->entries()) {
      if (!NodeName::parse(header)) given.reject("that is not a header's name");
      target.headers[header] = lower(header) == "authorization" ? read_secret_source(given, folder, config)
                                                                : read_configured(given, folder, config);
    }
  }
  if (const auto each = value.find("timeout")) target.timeout = each->positive_duration();
  if (const auto each = value.find("tls")) target.route = read_tls(*each, folder);
  if (const auto each = value.find("proxy")) {
    target.route.proxy = each->text();
    if (!is_address(target.route.proxy) || !contains(target.route.proxy, ":")) each->reject("expected HOST:PORT");
  }
  return target;
}

}  // namespace

void read_detectors(const yaml::Value& top, const fs::path& folder, const Catalog& catalog, Config& config) {
  if (const auto all = top.find("detectors")) {
    for (const auto& [name, value] : all->entries()) read_detector(name, value, folder, catalog, config);
  }
  if (config.drivers.kubernetes && config.settings.detectors.try_emplace("label", DetectorTrust::approve).second)
    config.node_detectors.by_label.insert("label");
}

void read_targets(const yaml::Value& all, const fs::path& folder, Config& config) {
  for (const auto& [name, value] : all.entries())
    config.targets[name] = std::make_shared<Target>(read_target(name, value, folder, config));
}

}  // namespace gpumend
