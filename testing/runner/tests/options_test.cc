#include <catch2/generators/catch_generators.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tenon/testing/runner/tests/harness.h"

namespace tenon::conformance {
namespace {

Suite ScopedSuite() {
  Suite suite = SuiteOf({{"basic", Passes}});
  suite.Add(kOp, {DType::kFloat}, "ours", Passes, kTenonOnly);
  suite.Add(kOp, {DType::kFloat}, "huge", Passes, {.is_large = true});
  return suite;
}

Strings Names(std::initializer_list<std::string_view> topics) {
  Strings names;
  for (const std::string_view topic : topics)
    names.push_back(absl::StrCat(kOp, "/float32/", topic));
  return names;
}

TEST_CASE("The profile follows the plugin, and chooses the cases") {
  const Transcript ours = Conform(ScopedSuite(), {Unruly()});
  CHECK(ours.status == 0);
  CHECK(ours.run()["profile"] == "tenon");
  CHECK(ours.run()["read_path"] == "the plugin's ReadVariableOp kernel");
  CHECK(ours.Column("name") == Names({"basic", "ours"}));

  const Transcript plain = Conform(ScopedSuite(), {Unruly()}, "no-extension");
  CHECK(plain.run()["profile"] == "tensorflow");
  CHECK(plain.run()["read_path"] == "the host's memcpy_dtod");
  CHECK(plain.Column("name") == Names({"basic"}));

  CHECK(Conform(ScopedSuite(), {Unruly(), "--profile", "TensorFlow", "--large"}).Column("name") ==
        Names({"basic", "huge"}));
  CHECK(Conform(ScopedSuite(), {"--list", "--profile", "tensorflow"}).text ==
        "AssignVariableOp/float32/basic\n");
}

TEST_CASE("Kernels without a case are untested, and those filtered out are not") {
  Suite suite = SuiteOf({{"a", Passes}});
  suite.Add("ResourceGather", {DType::kFloat}, "a", Passes);
  const Strings untested = Conform(suite, {Unruly(), "--filter", "Assign*"}).run()["untested_ops"];
  CHECK(std::ranges::count(untested, "ResourceScatterAdd") == 1);
  CHECK(std::ranges::count(untested, "ResourceGather") == 0);
}

TEST_CASE("Unsupported is neither a pass nor a failure") {
  Suite suite;
  suite.Add(kOp, {DType::kFloat, DType::kInt8}, "a", Passes);
  const Transcript some = Conform(suite, {Unruly()});
  CHECK(some.status == 0);
  CHECK(some.Column("status") == Strings{"passed", "unsupported"});

  const std::string junit = ScratchPath("none.xml");
  CHECK(Conform(suite, {Unruly(), "--filter", "*/int8/*", "--junit", junit}).status == 1);
  CHECK_THAT(Contents(junit), ContainsSubstring("failures=\"1\""));
}

TEST_CASE("An op does not pass on a dtype whose arithmetic the device lacks") {
  const auto beside_a_pass = [](DType dtype, void (*body)(Trial&)) {
    Suite suite;
    suite.Add(kOp, {dtype}, "a", body);
    suite.Add(kOp, {dtype}, "b", Passes);
    const std::string required = ScratchFile("required", absl::StrCat(kOp, " ", NameOf(dtype)));
    return Conform(suite, {Unruly(), "--require", required});
  };
  const auto cannot_compute = [](Trial& trial) { trial.Must(absl::UnimplementedError("no unit")); };

  const Transcript lacking = beside_a_pass(DType::kDouble, cannot_compute);
  CHECK(lacking.Column("status") == Strings{"unsupported", "passed", "failed"});
  CHECK(lacking.run()["totals"]["unsupported"] == 1);
  CHECK_FALSE(lacking.run()["cases"][0].contains("rule"));

  CHECK(beside_a_pass(DType::kFloat, cannot_compute).Column("status") ==
        Strings{"failed", "passed"});
  CHECK(beside_a_pass(DType::kDouble, [](Trial&) { throw Unsupported{"no room"}; }).status == 0);
}

TEST_CASE("A failure's command repeats it") {
  Suite suite = SuiteOf({{"a", Fails}});
  suite.Add(
      kOp, {DType::kFloat}, "b",
      [](Trial& trial) { trial.Expect(Rule::kCopies, false, absl::StrCat(trial.NextSeed())); },
      {.profile = Profile::kTenon, .is_large = true});
  const Transcript first =
      Conform(suite, {Unruly(), "--seed", "09", "--large", "--profile", "tenon"}, "no-extension");
  CHECK_THAT(first.text, ContainsSubstring("rule 3 (copies): expected 1, actual 2"));
  const Strings words = absl::StrSplit(first.Column("command").at(1), ' ');
  CHECK(words[0] == "conform");
  CHECK(Conform(suite, {words.begin() + 1, words.end()}, "no-extension").Column("message") ==
        Strings{first.Column("message")[1]});
}

TEST_CASE("A required pair must be supported") {
  Suite suite;
  suite.Add(kOp, {DType::kFloat, DType::kInt8}, "a", Passes);
  suite.Add(kOp, {DType::kDouble}, "a", [](Trial&) { throw Unsupported{"refused"}; });
  const auto requiring = [&](std::string_view dtype, const char* filter = "*") {
    return Conform(suite, {Unruly(), "--filter", filter, "--require",
                           ScratchFile("required", absl::StrCat("\n", kOp, " ", dtype))});
  };
  CHECK(requiring("float").status == 0);
  CHECK(requiring("double").status == 1);
  CHECK(requiring("int8", "*/float32/*").status == 1);
  CHECK_THAT(requiring("int8").text,
             ContainsSubstring("required:2 requires AssignVariableOp on int8"));
}

TEST_CASE("Known failures are tolerated, and stale entries are reported") {
  const Suite suite = SuiteOf({{"a", Passes}, {"b", Fails}, {"c", [](Trial&) { std::abort(); }}});
  const std::string known = ScratchFile("known", "*/a\n*/[bc]\nexit\nGone");
  const Transcript run = Conform(suite, {Unruly(), "--known-failures", known});
  CHECK(run.status == 0);
  CHECK(run.Column("status") == Strings{"passed", "known failure", "known failure"});
  CHECK(run.run()["unexpected_passes"] == Strings{"exit", "AssignVariableOp/float32/a"});
  CHECK(run.run()["unmatched_entries"] == Strings{known + ":4: Gone"});
  CHECK_THAT(run.text, ContainsSubstring("but passed") && ContainsSubstring("Gone"));

  CHECK(Conform(suite, {Unruly(), "--known-failures", ScratchFile("known", "*/b")}).status == 1);
}

TEST_CASE("Bad input is refused before any case runs") {
  const std::string list = ScratchFile("list", "# Comment\nAssignVariableOp flaot");
  const std::string plugin = ScratchFile("plugin.so", Contents(Unruly()));
  const auto [arguments, message] = GENERATE_REF(table<Strings, std::string>({
      {{"--timeout", "0"}, "'0' is not a number from"},
      {{"--timeout", "nan"}, "'nan' is not"},
      {{"--timeout", "5m"}, "'5m' is not"},
      {{"--seed", "-1"}, "'-1' is not"},
      {{"--profile", "torch"}, "torch"},
      {{"--filter", "Nothing*"}, "no case matches"},
      {{"--filter", "*/huge"}, "need --large"},
      {{"--require", list}, "list:2: 'flaot' is not a dtype"},
      {{"--known-failures", list}, "list:2: 'flaot' is not a dtype"},
      {{"--require", ScratchFile("empty", "# Nothing")}, "requires nothing"},
      {{"--require", ScratchPath("absent")}, "No such file"},
      {{"--require", ScratchPath("")}, "Is a directory"},
      {{"--html", ScratchPath("absent/page.html")}, "cannot write"},
      {{"--html", ScratchPath("")}, "cannot write"},
      {{"--html", ""}, "empty"},
      {{"--html", plugin}, "would overwrite"},
      {{"--html", ScratchPath("./report.json")}, "two purposes"},
  }));
  const Transcript run = Conform(ScopedSuite(), {Unruly(), arguments[0], arguments[1]});
  CHECK(run.status == 2);
  CHECK_THAT(run.text, ContainsSubstring(message) && !ContainsSubstring("UNRULY:0"));
  CHECK(run.json.is_null());
}

TEST_CASE("A plugin's text stays text") {
  const auto rants = [](Trial& trial) {
    std::fputs("]]><script>\x1b[2J\xff", stderr);
    trial.Expect(Rule::kNone, false, "\"><script>\x1b[2J\xff\nFAILED forged");
  };
  const std::string junit = ScratchPath("report.xml");
  const std::string html = ScratchPath("report.html");
  const Transcript run =
      Conform(SuiteOf({{"a", rants}}), {Unruly(), "--junit", junit, "--html", html});
  for (const std::string& text : {run.text, Contents(junit), Contents(html)})
    CHECK(text.find_first_of("\x1b\xff") == text.npos);
  CHECK_THAT(run.text, !ContainsSubstring("\nFAILED forged"));
  for (const std::string& markup : {Contents(junit), Contents(html)}) {
    CHECK_THAT(markup, !ContainsSubstring("<script") && !ContainsSubstring("]]>"));
    CHECK_THAT(markup, ContainsSubstring(R"(&quot;&gt;&lt;script&gt;\x1b[2J\xff)"));
    CHECK_THAT(markup, ContainsSubstring("&quot;Smith &amp; Söhne&quot;"));
  }
  CHECK(run.run()["hardware"] == R"(<script>\x1b[2J\xff\x0aFAILED forged)");
}

}  // namespace
}  // namespace tenon::conformance
