#include "drivers/webhook/target_config.h"

#include "model/inventory.h"

namespace gpumend {
namespace {

Configured read_configured(const yaml::Value& value, ConfigContext& context) {
  if (value.is_mapping()) return context.read_secret_source(value);
  return value.text();
}

Endpoint read_endpoint(const yaml::Value& value, TargetKind kind, ConfigContext& context) {
  const yaml::Value url = value.at("url");
  // Slack's URL is a secret, because anyone who has it can post.
  Endpoint endpoint{.url = kind == TargetKind::slack ? context.read_secret_source(url) : read_configured(url, context)};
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

void read_tracker(const yaml::Value& value, Target& target, ConfigContext& context) {
  value.allow({"kind", "url", "headers", "timeout", "tls", "proxy", "method", "body", "reference", "close", "token"});
  std::ignore = value.at("body");
  target.topics = {Topic::ticket};
  if (const auto each = value.find("reference")) {
    target.reference_at = each->text();
    if (!target.reference_at.starts_with('/')) each->reject("expected a path into the tracker's answer, such as /key");
  }
  if (const auto close = value.find("close")) {
    close->allow({"url", "method", "body"});
    const Endpoint endpoint = read_endpoint(*close, target.kind, context);
    const auto* url = std::get_if<std::string>(&endpoint.url);
    if (target.reference_at.empty() && contains(endpoint.body + (url != nullptr ? *url : ""), "{reference}"))
      close->reject("{reference} needs the key 'reference'");
    target.close = endpoint;
  }
}

}  // namespace

Target read_target(const yaml::Value& value, ConfigContext& context) {
  Target target{.kind = value.at("kind").choice<TargetKind>(),
                .topics = {Topic::approval, Topic::breaker, Topic::ticket, Topic::page}};
  if (target.kind == TargetKind::tracker) read_tracker(value, target, context);
  if (target.kind == TargetKind::slack) value.allow({"kind", "url", "timeout", "tls", "proxy", "topics"});
  if (target.kind == TargetKind::webhook) {
    value.allow({"kind", "url", "headers", "timeout", "tls", "proxy", "topics", "secret"});
    target.secret = context.read_secret_source(value.at("secret"));
  }
  target.open = read_endpoint(value, target.kind, context);
  if (const auto topics = value.find("topics")) {
    target.topics.clear();
    for (const yaml::Value& each : topics->items()) target.topics.insert(each.choice<Topic>());
  }
  if (const auto headers = value.find("headers")) {
    for (const auto& [header, given] : headers->entries()) {
      if (!NodeName::parse(header)) given.reject("that is not a header's name");
      target.headers[header] =
          lower(header) == "authorization" ? context.read_secret_source(given) : read_configured(given, context);
    }
  }
  if (const auto each = value.find("timeout")) target.timeout = each->positive_duration();
  if (const auto each = value.find("tls")) target.route = context.read_tls(*each);
  if (const auto each = value.find("proxy"); each && each->is_mapping()) {
    target.proxy_url = context.read_secret_source(*each);
  } else if (each) {
    target.route.proxy = each->text();
    if (!is_address(target.route.proxy) || !contains(target.route.proxy, ":"))
      each->reject("expected HOST:PORT, or a secret that holds the proxy's URL with its user and password");
  }
  return target;
}

}  // namespace gpumend
