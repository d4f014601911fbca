#include "optim/choices.h"

#include "optim/adafactor.h"
#include "optim/adam.h"
#include "optim/lion.h"
#include "optim/muon.h"

namespace pentad::optim {

void Choice::ListClipNorm(Fields& fields, const char* name) {
  fields.Add(name, clip_norm,
             {.help = "The most that the norm of all gradients may be; None for no limit.",
              .range = kPositive});
}

std::vector<Boxed<Choice>> Choices() {
  return {Boxed<Choice>::Make<AdamChoice>(), Boxed<Choice>::Make<AdafactorChoice>(),
          Boxed<Choice>::Make<LionChoice>(), Boxed<Choice>::Make<MuonChoice>()};
}

}  // namespace pentad::optim
