// Trains a model on a file of pairs, and then translates the lines of standard input.
#include <pentad/pentad.h>

#include <exception>
#include <iostream>
#include <string>

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "Usage: train_and_translate PAIRS MODEL_DIR STEPS\n";
    return 2;
  }
  pentad::Train({{"data", argv[1]}, {"model-dir", argv[2]}, {"steps", argv[3]}},
                [](const pentad::TrainingStep& step) {
                  const auto bleu = step.metrics.find("valid_bleu");
                  return bleu == step.metrics.end() || bleu->second < 99;  // Good enough to stop.
                });

  pentad::Model model(argv[2], {{"beam", 4}});
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << model.Generate({line})[0].texts[0] << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
