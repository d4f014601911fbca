#pragma once

#include "optim/adam.h"

namespace pentad::optim {

struct MuonOptions {
  double momentum = 0.9;
  // The root mean square of a matrix's update, as a share of the learning rate.
  double update_size = 0.14;
  // For the other parameters. Its weight decay is the matrices' too.
  AdamOptions adam = {.constants = AdamChoice().options.constants, .weight_decay = 0.05};
};

// Muon (Jordan et al. 2024) for the matrices inside the layers: their momentum is orthogonalised.
// Tables, routers, biases and norms are a second group of parameters, which AdamW updates.
std::unique_ptr<Optimizer> MakeMuon(const MuonOptions& options);

struct MuonChoice : Choice {
  const char* name() const override { return "muon"; }
  const char* group() const override { return "MuonOptimizer"; }
  void ListFields(Fields& fields) override;
  std::unique_ptr<Optimizer> Make() const override { return MakeMuon(options); }
  double UsualRate(double adams, bool fine_tuning) const override {
    return fine_tuning ? adams : 2.5 * adams;
  }

  MuonOptions options;
};

}  // namespace pentad::optim
