// The cases that come with Tenon.
#pragma once

#include "tenon/testing/suite.h"

namespace tenon::conformance {

void AddAssignCases(Suite& suite);
void AddUpdateCases(Suite& suite);
void AddListCases(Suite& suite);
void AddGatherCases(Suite& suite);
void AddScatterCases(Suite& suite);
void AddSliceAssignCases(Suite& suite);
void AddCountUpToCases(Suite& suite);
void AddOptimizerCases(Suite& suite);
void AddTrainingCases(Suite& suite);
void AddArgumentCases(Suite& suite);
void AddProgramCases(Suite& suite);
void AddLimitCases(Suite& suite);
void AddExecutorCases(Suite& suite);

inline Suite StandardSuite() {
  Suite suite;
  for (const auto add :
       {AddExecutorCases, AddAssignCases, AddUpdateCases, AddListCases, AddGatherCases,
        AddScatterCases, AddSliceAssignCases, AddCountUpToCases, AddOptimizerCases,
        AddTrainingCases, AddArgumentCases, AddProgramCases, AddLimitCases})
    add(suite);
  return suite;
}

}  // namespace tenon::conformance
