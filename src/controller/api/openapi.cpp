#include "controller/api/openapi.h"

#include "controller/api/schema_writer.h"

namespace gpumend {
namespace {

struct ErrorShape {};
void fields(codec::Describer& field, ErrorShape&) {
  field("error", std::string(), "For people. Its words may change");
  field("code", ErrorCode{}, "For programs. It does not change, and access.md says what each means");
  field.sometimes("confirm", std::string(), "The phrase with which a wipe would be accepted");
}

codec::Json security_schemes() {
  codec::Json schemes;
  for (const auto& [role, description] :
       {std::pair{Role::viewer, "A token with this role or a higher one"},
        {Role::technician, "A token with this role or a higher one"},
        {Role::operator_, "A token with this role or a higher one"},
        {Role::admin, "A token with this role, such as admin.token"},
        {Role::agent, "A token with this role, such as enrol.token"},
        {Role::job, "A token with this role, such as job.token"},
        {Role::node, "The credential with which the node enrolled"},
        {Role::detector, "A token with this role, or that of an entry under detectors"},
        {Role::tracker, "The token of a tracker under notify"}}) {
    schemes[std::string(name_of(role))] = {{"type", "http"}, {"scheme", "bearer"}, {"description", description}};
  }
  return schemes;
}

codec::Json security_of(const std::set<Role>& roles) {
  codec::Json alternatives = codec::Json::array();
  for (const Role role : roles) {
    if (role != Role::anyone) alternatives.emplace_back()[std::string(name_of(role))] = codec::Json::array();
  }
  return alternatives;
}

codec::Json parameter_entry(const RouteParameter& parameter, bool in_path) {
  codec::Json entry{{"name", parameter.name}, {"in", in_path ? "path" : "query"}};
  if (in_path) entry["required"] = true;
  if (!parameter.description.empty()) entry["description"] = parameter.description;
  codec::Json& schema = entry["schema"];
  switch (parameter.type) {
    case RouteParameter::Type::boolean: schema["type"] = "boolean"; break;
    case RouteParameter::Type::integer:
      schema = {{"type", "integer"}, {"minimum", parameter.minimum}};
      if (parameter.maximum) schema["maximum"] = *parameter.maximum;
      break;
    case RouteParameter::Type::text:
      schema["type"] = "string";
      if (!parameter.one_of.empty()) schema["enum"] = parameter.one_of;
      if (!parameter.default_value.empty()) schema["default"] = parameter.default_value;
      if (parameter.maximum) schema["maxLength"] = *parameter.maximum;
      break;
  }
  return entry;
}

// The variable part of the path is a string, unless the route lists it as something else.
codec::Json parameter_entries(const Route& route) {
  codec::Json entries = codec::Json::array();
  for (const std::string_view part : split(route.path, '/')) {
    if (!part.starts_with('{')) continue;
    const std::string_view name = part.substr(1, part.size() - 2);
    if (std::ranges::count(route.parameters, name, &RouteParameter::name) == 0)
      entries.push_back(parameter_entry({name}, true));
  }
  for (const RouteParameter& each : route.parameters) entries.push_back(parameter_entry(each, route.is_in_path(each)));
  return entries;
}

codec::Json content_entry(const RouteContent& content, SchemaWriter::Use use, SchemaWriter& schemas) {
  codec::Json entry;
  if (!content.description.empty()) entry["description"] = content.description;
  codec::Json& format = entry["content"][std::string(content.media_type)] = codec::Json::object();
  if (content.schema != nullptr) format["schema"] = schemas.write(content.schema(), use);
  return entry;
}

codec::Json operation_entry(const Route& route, SchemaWriter& schemas) {
  using Use = SchemaWriter::Use;
  codec::Json entry{{"summary", route.summary}};
  if (route.role != Role::viewer || route.other_role != Role::viewer)
    entry["security"] = security_of({route.role, route.other_role});
  if (codec::Json parameters = parameter_entries(route); !parameters.empty())
    entry["parameters"] = std::move(parameters);
  if (!route.body.media_type.empty())
    entry["requestBody"] =
        content_entry(route.body, route.body.refuses_unknown_keys ? Use::strict_body : Use::body, schemas);
  entry["responses"]["200"] = content_entry(route.reply, Use::reply, schemas);
  entry["responses"]["default"]["$ref"] = "#/components/responses/Refusal";
  return entry;
}

}  // namespace

std::string openapi_document(std::span<const Route> routes) {
  SchemaWriter schemas;
  // Replies are written first, so that a type which is also in a body has its plain name in the replies.
  for (const Route& route : routes) std::ignore = schemas.write(route.reply.schema(), SchemaWriter::Use::reply);

  codec::Json document{{"openapi", "3.1.0"}};
  document["info"] = {
      {"title", "gpumend"},
      {"version", "1"},
      {"description",
       "Lists come in pages of at most 1000; pass the last item's id as 'after' for the next. access.md has the "
       "limits. People's roles rise from viewer through technician and operator to admin; a route names the least that "
       "it takes."}};
  document["security"] = security_of({Role::viewer});
  for (const Route& route : routes)
    document["paths"][std::string(route.path)][lower(route.method)] = operation_entry(route, schemas);

  codec::Json& components = document["components"];
  components["securitySchemes"] = security_schemes();
  codec::Json& refusal = components["responses"]["Refusal"];
  refusal["description"] =
      "400 malformed, 401 no valid token, 403 the wrong token, 404 unknown, 405 the wrong method, 408 too slow, "
      "409 not in this state, 413 or 431 too large, 422 the token does not prove whose job it is, 429 busy, "
      "500 the controller failed, 502 the leader's answer was lost, 503 no store or no leader. "
      "With Retry-After, nothing was done";
  refusal["content"]["application/json"]["schema"]["$ref"] = "#/components/schemas/Error";
  codec::Json error = schemas.write(codec::schema_of<ErrorShape>(), SchemaWriter::Use::reply);
  components["schemas"] = schemas.components();
  components["schemas"]["Error"] = std::move(error);
  return codec::dump(document, 2);
}

}  // namespace gpumend
