// `gpumend explain`, which prints what the catalog knows.

#include "cli/commands/commands.h"
#include "cli/with_catalog.h"
#include "codec/codec.h"
#include "detect/diagnosis/root_cause.h"
#include "detect/evidence/keywords.h"
#include "terminal/terminal.h"

namespace gpumend {
namespace {

struct ExplainOptions {
  std::vector<std::string> subject;
  bool json = false;
};

using codec::Json;

// SXids have five digits, and Xids at most three.
constexpr unsigned first_sxid = 10000;

std::string_view label(CodeFamily family) { return family == CodeFamily::xid ? "Xid" : "SXid"; }

std::vector<unsigned> codes_for(const Catalog& catalog, CodeFamily family, const std::string& signature) {
  std::vector<unsigned> numbers;
  for (const auto& [number, code] : catalog.codes(family)) {
    // Any SXid is fatal if its line says so, which is no reason to list them all.
    const bool by_rule =
        family == CodeFamily::xid && std::ranges::count(code.decoder->rules, signature, &Rule::signature) > 0;
    if (code.decoder->otherwise == signature || by_rule) {
      numbers.push_back(number);
    }
  }
  return numbers;
}

Json signature_json(const Catalog& catalog, const Signature& signature) {
  return {{"signature", signature.name},
          {"verdict", codec::to_json(signature.verdict)},
          {"action", codec::to_json(first_rung(signature))},
          {"ladder", codec::to_json(signature.ladder)},
          {"summary", describe({.kind = signature.component, .name = signature.part}) + " " + signature.title},
          {"explanation", signature.explanation},
          {"on_site", signature.on_site},
          {"job_lost", signature.job_lost},
          {"xids", codes_for(catalog, CodeFamily::xid, signature.name)},
          {"sxids", codes_for(catalog, CodeFamily::sxid, signature.name)}};
}

void print_signature(const Catalog& catalog, const Signature& signature) {
  print_wrapped(signature.name + ": ",
                describe({.kind = signature.component, .name = signature.part}) + " " + signature.title);
  print_wrapped("  Verdict  ", name_of(signature.verdict));
  print_wrapped("  Ladder   ",
                signature.ladder.empty() ? "none" : fmt::format("{}", fmt::join(signature.ladder, ", ")));
  print_wrapped("  Meaning  ", signature.explanation);
  if (signature.job_lost)
    print_wrapped("  Jobs     ", "Work on the part is lost, so a repair waits only the grace period.");
  if (signature.escalation) print_wrapped("  Becomes  ", signature.escalation->to);
  if (!signature.on_site.empty()) print_wrapped("  On site  ", signature.on_site);
  for (const CodeFamily family : {CodeFamily::xid, CodeFamily::sxid}) {
    const auto numbers = codes_for(catalog, family, signature.name);
    if (!numbers.empty())
      print_wrapped(fmt::format("  {:9}", fmt::format("{}s", label(family))),
                    fmt::format("{}", fmt::join(numbers, ", ")));
  }
}

int explain_code(const Catalog& catalog, CodeFamily family, unsigned number, bool json) {
  const Code& code = catalog.code(family, number);
  const Signature& usual = *catalog.find(code.decoder->otherwise);
  const std::string meaning = code.meaning.empty() ? "not in the catalog" : code.meaning;
  Json rules = Json::array();
  std::vector<std::vector<std::string>> rows{{"  VERDICT", "ACTION", "SIGNATURE", "WHEN"}};
  const auto add = [&](const std::string& when, const Signature& then) {
    rows.push_back({fmt::format("  {}", then.verdict), std::string(name_of(first_rung(then))), then.name, when});
    rules.push_back({{"when", when}, {"signature", then.name}, {"verdict", codec::to_json(then.verdict)}});
  };
  for (const Rule& rule : code.decoder->rules) add(rule.when, *catalog.find(rule.signature));

  if (json) {
    Json answer{{lower(label(family)), number}, {"meaning", meaning}, {"rules", std::move(rules)}};
    answer.update(signature_json(catalog, usual));
    fmt::print("{}\n", codec::dump(answer, 2));
  } else {
    fmt::print("{} {}: {}\n\n", label(family), number, meaning);
    if (rows.size() > 1) {
      fmt::print("Its meaning depends on the line, which 'gpumend diagnose' reads. The first row that fits decides:\n");
      add("otherwise", usual);
      print_table(rows);
      fmt::print("\n");
    }
    print_signature(catalog, usual);
  }
  return code.meaning.empty() ? exit_usage : 0;
}

void list_signatures(const Catalog& catalog, bool json) {
  Json all = Json::array();
  std::vector<std::vector<std::string>> rows{{"SIGNATURE", "VERDICT", "ACTION", "WHAT HAPPENED"}};
  for (const auto& [name, signature] : catalog.signatures()) {
    all.push_back(signature_json(catalog, signature));
    rows.push_back({name, all.back()["verdict"], all.back()["action"], all.back()["summary"]});
  }
  if (json) {
    fmt::print("{}\n", codec::dump(all, 2));
  } else {
    print_table(rows);
  }
}

void explain_profile(const Profile& profile, bool json) {
  Json figures = Json::object();
  std::vector<std::vector<std::string>> rows{{"FIGURE", "AT LEAST", "SOURCE"}};
  for (const auto& [what, figure] : profile.figures) {
    figures[name_of(what)] = {{"value", figure.value}, {"source", figure.source}};
    rows.push_back({std::string(name_of(what)), fmt::format("{}", figure.value), figure.source});
  }
  Json payloads = Json::array();
  std::vector<std::vector<std::string>> limits{{"PAYLOAD", "P95 US AT MOST", "BUS GB/S AT LEAST"}};
  const auto shown = [](double limit) { return limit > 0 ? fmt::format("{}", limit) : "-"; };
  for (const PayloadLimit& each : profile.payloads) {
    payloads.push_back({{"bytes", each.bytes}, {"p95_us", each.p95_us}, {"bus_gbytes", each.bus_gbytes}});
    limits.push_back({format_size(each.bytes), shown(each.p95_us), shown(each.bus_gbytes)});
  }
  if (json) {
    fmt::print(
        "{}\n",
        codec::dump(
            {{"profile", profile.name}, {"models", profile.models}, {"figures", figures}, {"payloads", payloads}}, 2));
    return;
  }
  print_table(rows);
  if (limits.size() == 1) return;
  fmt::print("\n");
  print_table(limits);
}

// Prints one keyword on each line, as `grep -F -f` takes them.
void list_keywords(const Catalog& catalog, bool json) {
  const std::vector<std::string> all = keywords(catalog);
  if (json) return fmt::print("{}\n", codec::dump(all, 2));
  for (const std::string& each : all) fmt::print("{}\n", each.substr(each.starts_with('\n') ? 1 : 0));
}

// `subject` is "79", "xid 79", "SXid 20034" or a signature, in one word or two. If it is empty, this lists the
// signatures.
int run_explain(const Catalog& catalog, const std::vector<std::string>& subject, bool json) {
  if (subject.empty()) {
    list_signatures(catalog, json);
    return 0;
  }
  const std::string typed = lower(join(subject, " "));
  if (const auto profile = catalog.profiles().find(typed); profile != catalog.profiles().end()) {
    explain_profile(profile->second, json);
    return 0;
  }
  if (typed == "keywords") {
    list_keywords(catalog, json);
    return 0;
  }
  std::string_view rest = typed;
  const bool sxid = consume(rest, "sxid");
  const bool xid = !sxid && consume(rest, "xid");
  if (sxid || xid) rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(" -:_")));
  if (const auto number = to_number<unsigned>(rest)) {
    return explain_code(catalog, sxid || (!xid && *number >= first_sxid) ? CodeFamily::sxid : CodeFamily::xid, *number,
                        json);
  }
  const auto signature = catalog.require(typed);
  if (!signature) return complain(signature.error(), exit_usage);
  if (json) {
    fmt::print("{}\n", codec::dump(signature_json(catalog, **signature), 2));
  } else {
    print_signature(catalog, **signature);
  }
  return 0;
}

}  // namespace

void add_explain_command(Program& program) {
  const auto options = std::make_shared<ExplainOptions>();
  Command command = program.add("explain", "Explain an Xid, an SXid, a signature or a profile", [options] {
    return with_catalog([&](const Catalog& catalog) { return run_explain(catalog, options->subject, options->json); });
  });
  command.option("SUBJECT", options->subject,
                 "Such as 79, 'sxid 20034', gpu-off-bus, h100 or keywords; nothing lists the signatures");
  command.flag("--json", options->json, "Print JSON");
}

}  // namespace gpumend
