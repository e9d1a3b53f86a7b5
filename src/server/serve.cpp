#include "server/serve.h"

#include <csignal>

#include "platform/file.h"
#include "platform/log.h"
#include "platform/secret.h"
#include "platform/signals.h"
#include "server/api.h"
#include "server/submissions.h"

namespace gpumend {
namespace {

Result<std::map<std::string, Role>> load_tokens(const std::filesystem::path& folder) {
  std::map<std::string, Role> tokens;
  for (const auto& [name, role] :
       {std::pair{"admin.token", Role::admin}, {"enrol.token", Role::enroller}, {"job.token", Role::job}}) {
    const auto token = read_or_make_secret(folder / name);
    if (!token) return failure(token);
    if (!tokens.emplace(digest(*token), role).second)
      return fail("{} is the same as another token, and must differ", name);
  }
  return tokens;
}

void pass_on(Controller& controller, const Api& api, Request request, HttpServer::Respond respond,
             std::shared_ptr<const Assessment> assessment = nullptr) {
  controller.post([&api, request = std::move(request), respond = std::move(respond),
                   assessment = std::move(assessment)](Controller& self) {
    return [respond, response = api.handle(self, request, assessment.get())](const Result<>& committed) {
      const bool stands = committed || response.status == 401 || response.status == 403;
      respond(stands ? response : error_response(503, "the controller cannot write to its store; its log says why"));
    };
  });
}

void route(Controller& controller, const Api& api, SubmissionReader& submissions, Request request,
           const HttpServer::Respond& respond) {
  if (request.method == "GET" && request.target == "/healthz") {  // the process lives, whatever its store does
    return respond(ok_response());
  }
  if (!api.is_submission(request)) return pass_on(controller, api, std::move(request), respond);
  std::string body = std::exchange(request.body, {});
  const auto done = [&controller, &api, request, respond](std::shared_ptr<const Assessment> assessment) {
    pass_on(controller, api, request, respond, std::move(assessment));
  };
  if (!submissions.read(std::move(body), done))
    respond(error_response(503, "too much evidence is waiting to be read; try again in a minute"));
}

}  // namespace

Result<> check_config(const std::optional<std::filesystem::path>& config_file) {
  return Catalog::built_in()
      .and_then([&](const Catalog& catalog) { return load_config(config_file, catalog); })
      .map(discard);
}

Result<> serve(const std::optional<std::filesystem::path>& config_file) {
  const auto catalog = Catalog::built_in();
  if (!catalog) return failure(catalog);
  const auto config = load_config(config_file, *catalog);
  if (!config) return failure(config);
  const auto signals = catch_signals();
  if (!signals) return failure(signals);

  const auto claim = claim_folder(config->data);
  if (!claim) return failure(claim);
  const auto http = HttpServer::bind(config->address, config->port);
  if (!http) return failure(http);
  auto store = Store::open(config->store_file());
  if (!store) return failure(store);
  const auto tokens = load_tokens(config->data);
  if (!tokens) return failure(tokens);

  const Api api(*tokens);
  const auto controller =
      Controller::start(*catalog, *config, [&] { return load_config(config_file, *catalog); }, std::move(*store));
  if (!controller) return failure(controller);
  SubmissionReader submissions(*catalog);
  (*http)->start(
      [&](Request request, const HttpServer::Respond& respond) {
        route(**controller, api, submissions, std::move(request), respond);
      },
      [&](const Request& head) { return api.is_submission(head) ? max_evidence_bytes : max_request_body; });
  log_info(fmt::format("serving on {} in mode {}; tokens and data are in {}", (*http)->url(),
                       config->settings.policy.mode, config->data.string()));

  while (next_signal(*signals) == SIGHUP) {
    (*controller)->post([](Controller& self) {
      if (const auto reloaded = self.reload("SIGHUP"); !reloaded) log_error(reloaded.error().message);
      return Controller::AfterCommit();
    });
  }
  log_info("stopping; repairs under way go on at the next start");
  (*http)->stop();
  return {};
}

}  // namespace gpumend
