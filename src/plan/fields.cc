// The name, limits and help of each setting, other than a model's or an optimiser's own.
#include "plan/settings.h"

namespace pentad::plan {
namespace {

constexpr const char* IdleIf(bool condition, const char* why) { return condition ? why : nullptr; }

constexpr Range kDevices{1, Machine::kMostDevices}, kIds{0, kLargestSize};
constexpr int kReading = kTraining | kScoring | kInferring, kOnPairs = kTraining | kScoring;

// clang-format off
void ListModelChoice(Fields& fields, ModelChoice& model) {
  fields.Group("", kDecoding);
  fields.Add("model", model.location, {.help = "A Pentad, Hugging Face or T5X folder, or a Hugging Face name.", .flag = "--model MODEL", .role = About::kOfCommand});
  fields.Add("step", model.step, {.help = "Use this checkpoint, not the best.", .flag = "--step N"});
  fields.Add("vocab", model.vocabulary, {.help = "The vocabulary of a T5X checkpoint, if it is an unusual one.", .flag = "--vocab FILE"});
  fields.Add("adapter", model.adapter, {.help = "Merge this LoRA adapter, Pentad's or PEFT's, into the model.", .flag = "--adapter DIR", .jobs = kScoring | kInferring});
  fields.Add("any_base", model.any_base, {.help = "Allow an adapter on other weights than it was trained on.", .flag = "--any-base"});
}

void ListMachine(Fields& fields, Machine& machine) {
  fields.Group("", kAllJobs);
  fields.Add("backend", machine.backend, {.help = "cpu, xla (GPUs and TPUs), or reference (slow and exact).", .flag = "--backend NAME", .choices = {"cpu", "xla", "reference"}});
  fields.Add("threads", machine.threads, {.help = "The number of threads. By default, every core that may be used.", .flag = "--threads N", .range = {1, 4096}});
  fields.Add("plugin", machine.plugin, {.help = "A PJRT plugin, or cpu, cuda, rocm or tpu for the installed one.", .flag = "--plugin FILE"});
  fields.Add("devices", machine.devices, {.help = "The plugin's devices in each process.", .flag = "--devices N", .range = kDevices});
  fields.Add("process_count", machine.process_count, {.help = "Without a launcher: the processes of the job.", .flag = "--process_count N", .range = kDevices});
  fields.Add("process_index", machine.process_index, {.help = "Without a launcher: this process's number in the job, from 0.", .flag = "--process_index I", .range = {0, kDevices.most}});
  fields.Add("coordinator_address", machine.coordinator_address, {.help = "Where process 0 listens.", .flag = "--coordinator_address HOST:PORT"});
  fields.Add("dump", machine.dump, {.help = "Write each program's StableHLO here.", .flag = "--dump DIR"});
  fields.Add("precision", machine.precision, {.help = "The precision of matmuls: f32, bf16 (the default on a GPU or TPU; on cpu, for training, and the default under --minutes where it is faster) or, on xla, f64.", .flag = "--precision TYPE", .choices = {"f32", "bf16", "f64"}});
  fields.Add("quantize", machine.quantize, {.help = "int8, for faster decoding in less memory.", .flag = "--quantize TYPE", .choices = {"int8"}, .jobs = kDecoding});
  fields.Add("model_parallel", machine.model_parallel, {.help = "Split each layer over N devices.", .flag = "--model-parallel N", .range = kDevices});
  fields.Add("zero", machine.zero, {.help = "Spread over the devices: 1, the optimiser's state; 3, the weights too.", .flag = "--zero STAGE", .choices = {"0", "1", "3"}, .jobs = kTraining});
  fields.Add("memory", machine.memory_gib, {.help = "What a step must fit in on each device; by default, what is free.", .flag = "--memory GIB", .range = {0.001, 1e9}, .jobs = kTraining});
  fields.Add("profile", machine.profile, {.help = "Show where the time goes, and write a trace for Perfetto.", .flag = "--profile [FILE]"});
}

void ListData(Fields& fields, Data& data) {
  constexpr auto kOfData = About::kOfData, kLocation = About::kLocation;
  const char* const by_task = IdleIf(!data.task.empty() && data.valid_files.empty(), "the task has its own");
  const char* const of_pairs = by_task != nullptr ? by_task : IdleIf(!data.objective.empty(), "an objective reads plain text");
  const char* const of_task = IdleIf(data.task.empty(), "it is for a task");
  fields.Group("PairData", kReading);
  fields.Add("train_files", data.train_files, {.help = "Files, folders or patterns of pairs, or aligned sources and targets.", .flag = "--data FILE [FILE2]", .role = kLocation, .jobs = kOnPairs});
  fields.Add("valid_files", data.valid_files, {.help = "Pairs to validate on, in any form that --data takes. If there are none, some examples are held out.", .flag = "--valid FILE [FILE2]", .role = kLocation, .jobs = kTraining});
  fields.Add("task", data.task, {.help = "In place of files: the name of a task or a mixture.", .flag = "--task NAME", .role = kLocation, .jobs = kOnPairs});
  fields.Add("split", data.split, {.help = "The task's split. By default, 'train' for training and 'test' for scoring.", .flag = "--split NAME", .role = kOfData, .jobs = kOnPairs, .idle = of_task});
  fields.Add("tfds_data_dir", data.tfds_data_dir, {.help = "The folder of TFDS datasets. By default, $TFDS_DATA_DIR or ~/tensorflow_datasets.", .flag = "--tfds_data_dir DIR", .role = kLocation, .jobs = kAllJobs});
  fields.Add("objective", data.objective, {.help = "For plain text: 'span-corruption', 'prefix-lm', 'lm' or 'ul2'.", .flag = "--objective NAME", .choices = data::ObjectiveNames(), .jobs = kOnPairs, .idle = by_task});
  fields.Add("source_column", data.source_column, {.help = "The inputs' column or field: a name, or a number from 1.", .flag = "--source-column C", .role = kOfData, .idle = by_task});
  fields.Add("target_column", data.target_column, {.help = "The targets' column or field.", .flag = "--target-column C", .role = kOfData, .jobs = kOnPairs, .idle = of_pairs});
  fields.Add("format", data.reading.format, {.help = "The format of the files, if not as detected: tsv, csv, semicolons, bars, json, jsonl, tmx, xliff, xlsx, parquet or lines.", .flag = "--format NAME", .role = kOfData});
  fields.Add("header", data.reading.header, {.help = "Whether a table has a header, if not as detected: 'yes' or 'no'.", .flag = "--header yes|no", .role = kOfData});
  fields.Add("quotes", data.reading.quotes, {.help = "What a table's quotes are, if not as detected: 'csv' or 'text'.", .flag = "--quotes csv|text", .role = kOfData});
  fields.Add("encoding", data.reading.encoding, {.help = "The encoding of the text, if it is not UTF-8: any name that iconv knows.", .flag = "--encoding NAME", .role = kOfData});
  fields.Add("allow_dropped_rows", data.allow_dropped_rows, {.help = "Go on even if over 5% of the rows give no whole example.", .flag = "--allow-dropped-rows", .role = kOfData, .jobs = kOnPairs});
  fields.Add("template", data.input_template, {.help = "Makes inputs from columns, as in 'summarize: {text}'.", .flag = "--template TEXT", .role = About::kInherited, .jobs = kAllJobs, .idle = of_pairs});
  fields.Add("label_names", data.label_names, {.help = "The words for the targets 0, 1, 2 and so on. The model gives only these.", .flag = "--labels A,B", .role = About::kInherited, .jobs = kAllJobs, .idle = of_pairs});
  fields.Add("metrics", data.metrics, {.help = "bleu, chrf, accuracy, f1, rouge, squad, perplexity and others. By default, the task's, accuracy for labels, or else bleu and chrf.", .flag = "--metric A,B", .jobs = kOnPairs});
  fields.Add("max_source_length", data.limits.source, {.help = "Truncate inputs to this many tokens, counting the end token. The default is for objectives and rows; pairs are kept whole, up to 4,096.", .flag = "--max-source-length N", .range = {0, kLargestSize}, .role = About::kInherited, .jobs = kAllJobs});
  fields.Add("max_target_length", data.limits.target, {.help = "Truncate targets to this many tokens. The default is for objectives and rows; pairs are kept whole, up to 4,096.", .flag = "--max-target-length N", .range = kSizes, .role = About::kInherited, .jobs = kAllJobs});
  fields.Add("truncate", data.truncate, {.help = "Truncate a text that is over the limit, and do not refuse it.", .flag = "--truncate", .role = kOfData, .jobs = kAllJobs, .idle = IdleIf(!data.objective.empty(), "an objective divides text, and truncates none")});
  fields.Group("PairData", kTraining);
  fields.Add("validation_size", data.validation_size, {.help = "The most examples to hold out; 0 for none.", .idle = IdleIf(!data.valid_files.empty(), "there are validation files")});
  fields.Add("cache_above_mib", data.cache_above_mib, {.help = "A corpus with more text than this goes to the cache on disk.", .range = {0, kMostSteps}});
  fields.Add("pack", data.pack, {.help = "Whether examples share rows. Unless a batch counts rows, it changes no result."});
  fields.Add("order", data.order, {.help = "'epochs' shuffles all the examples, 'runs' a few shards at a time, and 'files' none. If None, 'epochs' for pairs and 'runs' for the rest.", .choices = {"epochs", "runs", "files"}});
  fields.Add("seed", data.seed, {.help = "The seed for the order of the data and an objective's noise. If None, the run's."});
}

void ListRun(Fields& fields, Run& run, const Texts& families, const Texts& optimizers) {
  fields.Group("TrainingRun", kTraining);
  fields.Add("model_dir", run.model_dir, {.help = "Where the model goes. The same command resumes it.", .flag = "--model-dir DIR", .role = About::kOfCommand});
  fields.Add("init", run.init, {.help = "Fine-tune this model: a folder, a checkpoint or a Hugging Face name.", .flag = "--init MODEL", .role = About::kLocation});
  fields.Add("architecture", run.architecture, {.help = "The model's family. If None, 't5' with an objective, and otherwise 'transformer'.", .choices = families, .role = About::kOfShapes, .jobs = kAllJobs});
  fields.Add("optimizer", run.optimizer, {.help = "If None, 'adafactor' for a new T5; 'muon' for a new Transformer, unless it is given a learning rate or settings of AdamOptimizer, or Muon would slow its steps too much; and otherwise 'adam'.", .flag = "--optimizer NAME", .choices = optimizers});
  fields.Add("steps", run.steps, {.help = "The total number of steps, counting those already taken. The first limit reached ends the run; with none, steps are chosen.", .flag = "--steps N", .range = {0, kMostSteps}});
  fields.Add("epochs", run.epochs, {.help = "The most passes over the data.", .flag = "--epochs N", .range = kPositive});
  fields.Add("minutes", run.minutes, {.help = "The most time to take, preparation included.", .flag = "--minutes M", .range = kPositive});
  fields.Add("stop_after", run.stop_after, {.help = "Save and stop at this step, leaving the schedule as it is.", .flag = "--stop-after N", .range = kCounts, .role = About::kOfCommand});
  fields.Add("batch_size", run.batch_size, {.help = "Examples in a step. Chosen if None.", .flag = "--batch-size N", .range = kSizes});
  fields.AddChoice("batch_unit", run.batch_counts_rows, {.help = "'examples', or 'rows' as long as the length limits, as in T5X.", .choices = {"examples", "rows"}});
  fields.Add("micro_batches", run.micro_batches, {.help = "Compute each step in this many parts, to save memory.", .flag = "--micro-batches N", .range = kSizes});
  fields.Add("rematerialize", run.rematerialize, {.help = "Compute layers again for their gradients, to save memory.", .flag = "--rematerialize"});
  fields.Add("seed", run.seed, {.help = "The seed for the weights, the order of the data and dropout.", .flag = "--seed N"});
  fields.Add("frozen", run.frozen, {.help = "Paths of parameters to leave as they are, such as 'encoder'."});
  fields.Add("clip_value", run.clip_value, {.help = "The most that any element of a gradient may be.", .range = kPositive, .none = 0});
  fields.AddChoice("loss_divisor", run.divisor.kind, {.help = "What a step's summed loss is divided by: its 'tokens', a 'constant', its 'positions' with padding, or each example's length and then the 'examples'.", .choices = {"tokens", "constant", "positions", "examples"}});
  fields.Add("loss_constant", run.divisor.constant, {.help = "The number that the loss is divided by, where the divisor is a constant.", .range = kPositive, .idle = IdleIf(run.divisor.kind != train::LossDivisor::kConstant, "the loss has another divisor")});
  fields.Add("max_skipped_steps", run.max_skipped_steps, {.help = "Of any 1,000 steps, so many may be skipped for not being finite.", .range = {0, 999}});
  fields.Add("log_every", run.log_every, {.help = "Steps between lines of metrics.jsonl.", .flag = "--log-every N", .range = kCounts});
  fields.Add("eval_every", run.eval_every, {.help = "Steps between validations. If None, each tenth of the run.", .flag = "--eval-every N", .range = kCounts});
  fields.Add("eval_examples", run.eval_examples, {.help = "Validate on only the first so many. If None, on all, or with `minutes` on as many as a tenth of the time allows.", .range = kCounts});
  fields.Add("save_every", run.save_every, {.help = "Steps between checkpoints.", .flag = "--save-every N", .range = kCounts});
  fields.Add("save_minutes", run.save_minutes, {.help = "The longest time between checkpoints; None for no limit.", .range = kPositive});
  fields.Add("keep_checkpoints", run.keep_checkpoints, {.help = "How many of the last to keep, beside the best. None keeps all.", .range = kCounts});
  fields.Add("patience", run.patience, {.help = "Stop after this many validations without improvement.", .flag = "--patience N", .range = kCounts});
  fields.Add("best_by", run.best_by, {.help = "'loss' or a validation score. If None, the first metric's.", .flag = "--best-by METRIC"});
}

void ListVocabulary(Fields& fields, Vocabulary& vocabulary, bool has_init) {
  const char* const not_learnt = has_init ? "the initial model brings its own vocabulary" : IdleIf(!vocabulary.file.empty() || vocabulary.kind == text::VocabularySpec::Kind::kBytes, "no vocabulary is learnt");
  fields.Group("PieceVocabulary", kTraining);
  fields.Add("file", vocabulary.file, {.help = "A SentencePiece model, or any model. If None, one is learnt from the data.", .flag = "--vocab FILE|MODEL", .role = About::kLocation});
  fields.Add("size", vocabulary.size, {.help = "The most subwords to learn. Chosen if None.", .flag = "--vocab-size N", .range = {4, kLargestSize}, .role = About::kOfMaking, .idle = not_learnt});
  fields.AddChoice("algorithm", vocabulary.algorithm, {.help = "How subwords are learnt: 'bpe' or 'unigram'.", .choices = {"unigram", "bpe"}, .role = About::kOfMaking, .idle = not_learnt});
  fields.Add("add_missing", vocabulary.add_missing, {.help = "Add the data's characters and runs of spaces that the vocabulary would lose. If None, True except in a T5X job.", .flag = "--add-tokens", .role = About::kOfMaking});
  fields.Add("new_languages", vocabulary.new_languages, {.help = "Add these codes to a multilingual model's languages.", .flag = "--add-language CODE,CODE", .role = About::kOfMaking, .idle = IdleIf(!has_init, "there is no initial model")});
  fields.Group("PieceVocabulary", kAllJobs);
  fields.Add("source_language", vocabulary.languages.source, {.help = "For a multilingual model, the language of the inputs: a code such as en, or the model's own, such as eng_Latn.", .flag = "--source-language L", .role = About::kInherited});
  fields.Add("target_language", vocabulary.languages.target, {.help = "For a multilingual model, the language to write: a code such as de, or the model's own, such as deu_Latn.", .flag = "--target-language L", .role = About::kInherited});
  fields.Add("pad_id", vocabulary.special.pad, {.help = "The id of padding.", .range = kIds, .role = About::kOfShapes});
  fields.Add("end_id", vocabulary.special.end, {.help = "The id that ends a text.", .range = kIds, .role = About::kOfShapes});
  fields.Add("unknown_id", vocabulary.special.unknown, {.help = "The id of what the vocabulary lacks.", .range = kIds, .role = About::kOfShapes});
  fields.Add("start_id", vocabulary.special.decoder_start, {.help = "The id that the decoder is given first.", .range = kIds, .role = About::kOfShapes});
  fields.AddChoice("kind", vocabulary.kind, {.help = "'pieces' for SentencePiece's subwords, 'bytes' as in ByT5, or 'tokenizer' for that of a Hugging Face model of another family.", .choices = {"pieces", "bytes", "tokenizer"}, .role = About::kOfShapes});
  fields.Add("extra_ids", vocabulary.extra_ids, {.help = "Sentinels after the subwords. If None, 100 with an objective.", .range = {0, 1 << 16}, .role = About::kOfShapes});
  fields.Add("added_tokens", vocabulary.added_tokens, {.help = "Tokens after the sentinels.", .role = About::kOfShapes});
  fields.Add("rules", vocabulary.rules, {.help = "How a Hugging Face tokenizer finds its tokens: 'words', and options such as 'token:</s>'. Opening the model sets them.", .role = About::kOfMeaning});
}

void ListSchedule(Fields& fields, Schedule& schedule) {
  optim::FactorSchedule& factors = schedule.by_factors;
  fields.Group("WarmupSchedule", kTraining);
  fields.Add("peak_learning_rate", schedule.peak, {.help = "The rate at the end of the warm-up. Chosen if None. It scales a schedule of factors too.", .flag = "--learning-rate R"});
  fields.Group("WarmupSchedule", kTraining, IdleIf(!schedule.factors.empty(), "the schedule is one of factors"));
  fields.Add("warmup_steps", schedule.warmup_steps, {.help = "Steps in which the rate rises. Chosen if None."});
  fields.AddChoice("decay", schedule.decay, {.help = "'linear' or 'cosine' to 0 at the end, 'rsqrt', or 'none'.", .choices = {"none", "linear", "cosine", "rsqrt"}});
  fields.Add("decay_share", schedule.decay_share, {.help = "The last share of the run, in which 'linear' and 'cosine' fall.", .range = {1e-6, 1}});
  fields.Group("FactorSchedule", kTraining);
  fields.Add("factors", schedule.factors, {.help = "If given, the rate is this product, as in T5X: of constant, linear_warmup, rsqrt_decay, rsqrt_normalized_decay, linear_decay, decay_every and cosine_decay. 'warmup_cosine' alone is Optax's."});
  fields.Group("FactorSchedule", kTraining, IdleIf(schedule.factors.empty(), "the schedule has no factors"));
  fields.Add("base_learning_rate", factors.base_learning_rate, {.help = "The constant, or the peak of warmup_cosine."});
  fields.Add("warmup_steps", factors.warmup_steps, {.help = "Steps before any decay."});
  fields.Add("decay_factor", factors.decay_factor, {.help = "The rate of decay under the factors linear_decay and decay_every."});
  fields.Add("steps_per_decay", factors.steps_per_decay, {.help = "The steps between two reductions of the learning rate, under the factor decay_every.", .range = kPositive});
  fields.Add("steps_per_cycle", factors.steps_per_cycle, {.help = "The length of a cosine's fall.", .range = kPositive});
  fields.Add("step_offset", factors.step_offset, {.help = "Subtracted from the step."});
  fields.Add("min_learning_rate", factors.min_learning_rate, {.help = "The rate falls no lower."});
  fields.Add("first_learning_rate", factors.first_learning_rate, {.help = "Where warmup_cosine starts."});
}

void ListLora(Fields& fields, Lora& lora) {
  fields.Group("LoraAdapter", kTraining);
  fields.Add("rank", lora.rank, {.help = "Train only a small adapter of this rank, over the initial model.", .flag = "--lora RANK", .range = {1, 1024}, .role = About::kOfMaking});
  fields.Add("merged", lora.merged, {.help = "Hashes of the adapters that are merged into the weights. `convert` sets it."});
  fields.Group("LoraAdapter", kTraining, IdleIf(!lora.rank, "there is no adapter; --lora RANK trains one"));
  fields.Add("alpha", lora.alpha, {.help = "The adapter is scaled by this over its rank; by default, by 2.", .flag = "--lora-alpha A", .range = kPositive, .role = About::kOfMaking});
  fields.Add("targets", lora.targets, {.help = "The layers to adapt, of query, key, value, out, wi and wo.", .flag = "--lora-targets A,B", .choices = models::LoraTargets(), .role = About::kOfMaking});
  fields.Add("base", lora.base, {.help = "Where the model under the adapter is. A run sets it, from `init`.", .role = About::kLocation});
  fields.Add("base_fingerprint", lora.base_fingerprint, {.help = "A hash that tells the base model from others. A run sets it."});
  fields.Add("new_tokens", lora.new_tokens, {.help = "How many of the last added tokens the adapter has rows for. A run sets it.", .range = {0, kLargestSize}, .role = About::kOfMaking});
}

void ListDecoding(Fields& fields, Decoding& search) {
  const char* const of_beams = IdleIf(search.samples(), "the search is by sampling");
  fields.Group("Decoding", kDecoding);
  fields.Add("search", search.search, {.help = "'beam', 'sample', or the beam search of 't5x' or of 'transformers'. If None, by what is set.", .flag = "--search NAME", .choices = {"beam", "t5x", "transformers", "sample"}});
  // Ranking the candidates of a beam takes time that grows as its cube.
  fields.Add("beam", search.beam, {.help = "The beam's width; 1 is greedy.", .flag = "--beam N", .range = {1, 128}, .idle = search.beam > 1 ? of_beams : nullptr});
  fields.Add("length_penalty", search.length_penalty, {.help = "Higher favours longer outputs. If None, 0.6, or 1 for 'transformers'.", .flag = "--length-penalty A", .range = {-10, 10}, .idle = of_beams});
  fields.Add("temperature", search.temperature, {.help = "Sample at this temperature.", .flag = "--temperature T"});
  fields.Add("top_k", search.top_k, {.help = "Sample among this many of the likeliest tokens.", .flag = "--top-k K", .range = kCounts});
  fields.Add("top_p", search.top_p, {.help = "Sample among the likeliest tokens with this much probability.", .flag = "--top-p P", .range = {1e-9, 1}});
  fields.Add("seed", search.seed, {.help = "The seed for sampling. The same seed gives the same samples.", .flag = "--seed N", .idle = IdleIf(!search.samples(), "a beam search is not random")});
  fields.Add("n_best", search.n_best, {.help = "Outputs for each input.", .flag = "--n-best N", .range = {1, 1024}, .jobs = kInferring});
  fields.Add("batch_size", search.batch_size, {.help = "Inputs decoded at once. It changes no output.", .flag = "--batch-size N", .range = kSizes});
  fields.Add("draft", search.draft, {.help = "With a beam of 1 and few inputs on the CPU, guess several tokens and check them in one step. It changes no output."});
  fields.Add("max_length", search.max_length, {.help = "The most tokens in an output. If None, the limit grows with the input.", .flag = "--max-length N", .range = kSizes});
  fields.Add("least_room", search.least_room, {.help = "Without max_length, an output is limited to three times the input's tokens, or this if it is more. Training sets it from its longest target.", .range = kSizes});
  fields.Add("min_length", search.min_length, {.help = "The fewest tokens in an output, counting the end token.", .flag = "--min-length N", .range = {0, kLargestSize}});
  fields.Add("stops_early", search.stops_early, {.help = "End a beam search as soon as it has as many outputs as its width.", .idle = of_beams});
  fields.Add("no_repeat_ngram", search.no_repeat_ngram, {.help = "Never write a run of this many tokens twice; 0 allows it.", .flag = "--no-repeat-ngram N", .range = {0, 1024}});
  fields.Add("repetition_penalty", search.repetition_penalty, {.help = "Above 1, it makes the tokens already written less likely.", .flag = "--repetition-penalty R", .range = {0.01, 100}});
  fields.Add("renormalizes", search.renormalizes, {.help = "Share the probability of banned tokens among the others."});
  fields.Add("first_id", search.first_id, {.help = "The id that starts every output, or -1 for none. If None, the vocabulary's own, such as BART's <s>. A target language comes before this.", .range = {-1, kLargestSize}});
  fields.Add("end_ids", search.end_ids, {.help = "Other ids that end an output, as the end token does."});
  fields.Add("forces_end", search.forces_end, {.help = "Make the end token the last one of an output that reaches its limit."});
  fields.Add("prefix", search.prefix, {.help = "Start every output with this text.", .flag = "--prefix TEXT"});
  fields.Add("banned", search.banned, {.help = "Never write the tokens of these words or phrases.", .flag = "--ban A,B"});
  fields.Add("banned_ids", search.banned_ids, {.help = "Never write these runs of ids, each given as in '12 345'."});
  fields.Add("labels", search.labels, {.help = "Without label_names, the only outputs that the model gives. Training sets them if its targets are a few labels."});
  fields.Add("raw", search.raw, {.help = "Give each input to the model whole, and its output as it comes.", .flag = "--raw"});
  fields.Add("sentences", search.by_sentence, {.help = "The model works sentence by sentence. If None, a translator does, and any model after a translation prompt. Training sets it from the data.", .flag = "--sentences", .role = About::kInherited, .jobs = kAllJobs, .idle = IdleIf(search.raw, "a raw input is not split")});
}
// clang-format on

}  // namespace

Fields Settings::ListFields() const {
  auto& own = const_cast<Settings&>(*this);
  Texts families, optimizer_names;
  for (const auto& one : architectures) families.emplace_back(one->family->name);
  for (const auto& one : optimizers) optimizer_names.emplace_back(one->name());

  Fields fields;
  ListModelChoice(fields, own.model);
  ListData(fields, own.data);
  ListRun(fields, own.run, families, optimizer_names);
  ListVocabulary(fields, own.vocabulary, !run.init.empty());
  for (const auto& one : architectures) {
    fields.Group(one->family->group, kAllJobs,
                 IdleIf(&*one != &architecture(), "the model is of another family"));
    one->ListFields(fields);
  }
  ListLora(fields, own.lora);
  for (const auto& one : optimizers) {
    fields.Group(one->group(), kTraining,
                 IdleIf(&*one != &optimizer(), "the run has another optimiser"));
    one->ListFields(fields);
  }
  ListSchedule(fields, own.schedule);
  ListDecoding(fields, own.decoding);
  ListMachine(fields, own.machine);
  return fields;
}

}  // namespace pentad::plan
