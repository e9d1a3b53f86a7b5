#include "drivers/kubernetes/access.h"

#include "codec/yaml/document.h"
#include "drivers/document.h"
#include "platform/curl/urls.h"
#include "platform/file.h"

namespace gpumend {
namespace {

namespace fs = std::filesystem;

// Tools write keys with no value.
std::optional<yaml::Value> given(const yaml::Value& section, std::string_view key) {
  auto value = section.find(key);
  const bool empty =
      value && (value->is_null() || (!value->is_mapping() && !value->is_list() && value->text().empty()));
  return empty ? std::nullopt : value;
}

yaml::Value entry_named(const yaml::Value& top, const std::string& kind, const std::string& name) {
  const yaml::Value list = top.at(kind + "s");
  for (const yaml::Value& item : list.items()) {
    if (item.at("name").text() == name) return item.at(kind);
  }
  list.reject(fmt::format("there is no {} named '{}'", kind, printable(name, 100)));
}

std::string pem_of(const yaml::Value& section, const std::string& key, const fs::path& folder) {
  if (const auto data = given(section, key + "-data")) return data->require(from_base64(data->text()));
  const auto file = given(section, key);
  return file ? file->require(read_file(folder / file->text())) : "";
}

Invocation read_plugin(const yaml::Value& exec, const fs::path& folder) {
  const std::string command = exec.at("command").text();
  const Document info{
      {"apiVersion", exec.at("apiVersion").text()}, {"kind", "ExecCredential"}, {"spec", {{"interactive", false}}}};
  Invocation plugin{.arguments = {contains(command, "/") ? (folder / command).string() : command},
                    .environment = {"KUBERNETES_EXEC_INFO=" + dump_document(info)}};
  if (const auto arguments = given(exec, "args"))
    std::ranges::move(arguments->texts(), std::back_inserter(plugin.arguments));
  if (const auto variables = given(exec, "env")) {
    for (const yaml::Value& each : variables->items())
      plugin.environment.push_back(each.at("name").text() + "=" + each.at("value").text());
  }
  return plugin;
}

void read_cluster(const yaml::Value& cluster, const fs::path& folder, ClusterAccess& access) {
  access.server = cluster.at("server").text();
  std::ignore = cluster.at("server").require(split_url(access.server));
  access.route.trust.authorities = pem_of(cluster, "certificate-authority", folder);
  if (const auto each = given(cluster, "insecure-skip-tls-verify")) access.route.verify = !each->boolean();
  if (const auto each = given(cluster, "tls-server-name")) access.route.trust.server_name = each->text();
  if (const auto each = given(cluster, "proxy-url")) {
    const ProxyAddress proxy = each->require(parse_proxy(each->text()));
    access.route.proxy = proxy.host_and_port;
    access.route.proxy_login = proxy.login;
  }
  access.route.may_use_https_proxy = true;  // as kubectl does
}

void read_user(const yaml::Value& user, const fs::path& folder, ClusterAccess& access) {
  for (const char* key : {"auth-provider", "username", "as", "as-groups"}) {
    if (const auto each = given(user, key)) each->reject("gpumend takes a token, a client certificate or 'exec'");
  }
  access.route.certificate = pem_of(user, "client-certificate", folder);
  access.route.key = pem_of(user, "client-key", folder);
  if (const auto each = given(user, "token")) access.token = each->text();
  if (const auto each = given(user, "tokenFile")) access.token_file = SecretSource{folder / each->text()};
  if (const auto each = given(user, "exec")) access.plugin = read_plugin(*each, folder);
}

}  // namespace

Result<ClusterAccess> read_kubeconfig(const fs::path& file, const std::string& context) {
  auto text = read_file(file, 16U << 20U);
  if (!text) return failure(text);
  ClusterAccess access;
  return yaml::read({file.string(), std::move(*text)},
                    [&](const yaml::Value& top) {
                      const yaml::Value chosen =
                          entry_named(top, "context", context.empty() ? top.at("current-context").text() : context);
                      read_cluster(entry_named(top, "cluster", chosen.at("cluster").text()), file.parent_path(),
                                   access);
                      read_user(entry_named(top, "user", chosen.at("user").text()), file.parent_path(), access);
                      if (const auto each = given(chosen, "namespace")) access.own_namespace = each->text();
                    })
      .map([&] { return access; });
}

std::string pod_of_token(std::string_view token) {
  const auto parts = split(token, '.');
  if (parts.size() != 3) return "";
  // A JWT has the URL alphabet of base64, and no padding.
  std::string claims(parts[1]);
  std::ranges::replace(claims, '-', '+');
  std::ranges::replace(claims, '_', '/');
  claims.resize((claims.size() + 3) / 4 * 4, '=');
  const Document read = parse_document(from_base64(claims).value_or("")).value_or(Document());
  return text_at(read, {"kubernetes.io", "pod", "uid"});
}

Result<ClusterAccess> access_in_cluster(const fs::path& service_account) {
  const auto host = SecretSource{.variable = "KUBERNETES_SERVICE_HOST"}.read();
  const auto port = SecretSource{.variable = "KUBERNETES_SERVICE_PORT"}.read();
  if (!host || !port) return fail("this is not a pod, so give a 'kubeconfig'");
  return read_file(service_account / "ca.crt").map([&](std::string authorities) {
    return ClusterAccess{
        .server = fmt::format("https://{}:{}", contains(*host, ":") ? "[" + *host + "]" : *host, *port),
        .route = {.trust = {std::move(authorities)}},
        .token_file = SecretSource{service_account / "token"},
        .own_namespace = SecretSource{service_account / "namespace"}.read().value_or("")};
  });
}

}  // namespace gpumend
