"""The mutator on a small program, and the selection of cases and the score on made-up results."""

import os
import subprocess
from pathlib import Path

import pytest
from build import collect_mutants, compile_mutants, get_compiler_command, read_sources
from conformance import Case, parse_coverage, select_cases
from report import Label, Report, parse_labels

COMPILER = get_compiler_command(Path(os.environ["TENON_PREFIX"]))
HEADER = """\
#include <initializer_list>
#define RETURN_IF(condition, value) if (condition) return value + 0
namespace sample {
inline int lock_state = 0;
constexpr int GetBias() { return 0; }
static_assert(GetBias() == 0);
inline void TakeLock(bool is_exclusive) {
  const int exclusive_state = 20;
  lock_state = is_exclusive ? exclusive_state : 10;
  for (const int bias : {GetBias()}) lock_state += bias;
}
template <class T>
T Compute(const T* values, int index, bool is_write) {
  constexpr int kCount = 3;
  static_assert(kCount > 1);
  TakeLock(is_write);
  RETURN_IF(index < kCount, values[index] * 2);  // é
  return values[(values + index) - values];
}
}
"""
PROGRAM = """\
#include <cstdio>
#include "sample.h"
int main() {
  const int values[] = {4, 6, 8, 9};
  const int first = sample::Compute(values, 1, true);
  std::printf("%d %d %d", first, sample::Compute(values, 3, true), sample::lock_state);
}
"""


def find_sample_mutants(directory, text):
    header = directory / "sample.h"
    header.write_text(text)
    sources = read_sources([header])
    return sources, collect_mutants(COMPILER, sources, [header], ["sample"])


def test_each_mutant_changes_only_its_own_expression(tmp_path):
    sources, mutants = find_sample_mutants(tmp_path, HEADER)
    (tmp_path / "main.cc").write_text(PROGRAM)
    command = [*COMPILER, "-static-libstdc++", tmp_path / "main.cc", "-o", tmp_path / "main"]
    compiled = compile_mutants(command, sources, mutants)

    def run_mutant(mutant_id):
        environment = {"TENON_MUTANT": str(mutant_id)}
        return subprocess.check_output([tmp_path / "main"], env=environment, text=True)

    def get_edit(mutant):
        return mutant.description.partition("<<")[2].rpartition(">>")[0]

    assert run_mutant(-1) == "12 9 20"
    # A sum of two pointers does not compile.
    assert [get_edit(mutant) for mutant in mutants if mutant not in compiled.values()] == ["- => +"]
    outputs = {get_edit(mutant): mutant_id for mutant_id, mutant in compiled.items()}
    del outputs["+ => -"]  # It reads out of bounds.
    assert {
        edit: run_mutant(mutant_id) for edit, mutant_id in outputs.items() if edit != "< => <="
    } == {
        "0 => 1": "12 9 21",
        "+= => -=": "12 9 20",
        "20 => 21": "12 9 21",
        "10 => 11": "12 9 20",
        "TakeLock(is_write) => void()": "12 9 0",
        "is_write => false": "12 9 10",
        "is_write => true": "12 9 20",
        "index => 0": "8 9 20",
        "* => /": "3 9 20",
        "2 => 3": "18 9 20",
        "(values + index) - values => 0": "12 4 20",
    }
    assert run_mutant(outputs["< => <="]) == "12 18 20"


def test_a_key_does_not_depend_on_line_numbers_or_indentation(tmp_path):
    def get_keys(text):
        _, mutants = find_sample_mutants(tmp_path, text)
        return [(mutant.function, mutant.description) for mutant in mutants]

    keys = get_keys(HEADER)
    assert ("Compute", "RETURN_IF(index < kCount, values[index] <<* => />> 2);") in keys
    assert get_keys("// A comment.\n\n" + HEADER.replace("\n  ", "\n\n      ")) == keys


def test_coverage_extends_to_the_cases_that_share_a_cached_kernel():
    shapes, errors = Case("Add/float32/shapes", 0.002), Case("Add/float32/errors", 0.001)
    slow = Case("Add/int8/shapes", 9)
    log = (
        "load 1\nAdd/float32/shapes 2 3\nAdd/float32/shapes 3\n"
        "Add/float32/errors 4\nAdd/int8/shapes 3 5\n"
    )
    coverage = parse_coverage(log, [shapes, errors, slow])
    assert {key: select_cases(cases) for key, cases in coverage.items()} == {
        1: [errors, shapes, slow],
        2: [errors, shapes],
        3: [shapes, slow],
        4: [errors],
        5: [slow],
    }
    assert select_cases({slow, Case("Add/int8/large", 10), errors}) == [errors, slow]


def test_only_an_equivalent_mutant_that_survives_is_left_out_of_the_score():
    a, b, c, d, e = [("file", "function", name) for name in "abcde"]
    equivalent = Label(True, "Same result.")
    labels = {a: equivalent, b: equivalent, c: Label(False, "No case."), e: equivalent}
    report = Report({a: "Add/int8/shapes", b: None, c: None, d: None}, labels)
    assert report.compute_score() == pytest.approx(1 / 3)
    assert report.format().splitlines()[:-1] == [
        "Survived\tfile\tfunction\tc",
        "    No case.",
        "Survived\tfile\tfunction\td",
        "    It has no label.",
        "Labelled, but killed by Add/int8/shapes\tfile\tfunction\ta",
        "Label of no mutant\tfile\tfunction\te",
        "4 mutants: 1 killed, 2 survived, 1 equivalent (model-labelled)",
    ]


def test_a_label_needs_a_reason():
    assert parse_labels(Path(__file__).with_name("labels.tsv").read_text())
    with pytest.raises(ValueError, match="line 2"):
        parse_labels("# A comment.\nequivalent\tfile\tfunction\tmutant\t")
