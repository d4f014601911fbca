#pragma once

#include "cli/command.h"

// Each of these declares its flags beside the code that reads them.
namespace pentad::cli {

void AddTrain(const Command& root);
void AddInfer(const Command& root);
void AddTranslate(const Command& root);
void AddEval(const Command& root);
void AddDistill(const Command& root);
void AddServe(const Command& root);
void AddReport(const Command& root);
void AddMetrics(const Command& root);
void AddDataCommands(const Command& root);
void AddConvert(const Command& root);
void AddCache(const Command& root);
void AddBench(const Command& root);
void AddDeviceCommands(const Command& root);
void AddSettings(const Command& root);

inline void AddCommands(const Command& root) {
  AddTrain(root);
  AddInfer(root);
  AddTranslate(root);
  AddEval(root);
  AddDistill(root);
  AddServe(root);
  AddReport(root);
  AddMetrics(root);
  AddDataCommands(root);
  AddConvert(root);
  AddCache(root);
  AddBench(root);
  AddDeviceCommands(root);
  AddSettings(root);
}

}  // namespace pentad::cli
