#!/usr/bin/env bash
# Runs the fuzz targets that `./run fuzz` has built: fuzz.sh SECONDS [TARGET...]
# Each starts from the committed samples and one seed. Findings stay in build-fuzz/runs/TARGET.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
golden=$root/tests/golden
seconds=$1
shift
if (($# == 0)); then set -- gin table document parquet xlsx tfrecord safetensors torch t5x tokenizer; fi

# Takes a first line and a file.
labelled_seed() { { echo "$1" && cat "$2"; } >"corpus/seed-$(echo "$1-${2##*/}" | tr / _)"; }

plant_seeds() {
  local file
  case $1 in
    gin) cp "$golden"/gin/*.gin "$root"/tests/fuzz/seeds/*.gin corpus ;;
    table) for file in "$root"/tests/{fuzz/seeds/pairs.*,cases/*.{json,jsonl,csv,xlf}}; do labelled_seed "${file##*.}" "$file"; done ;;
    document) for file in "$root"/tests/{fuzz/seeds/document.*,cases/*.xlf}; do labelled_seed "${file##*.}" "$file"; done ;;
    parquet) cp "$golden"/parquet/{types,nested,chat}*.parquet corpus ;;
    xlsx) cp "$root"/tests/fuzz/seeds/workbook.txt corpus ;;
    tfrecord) cp "$golden"/tfds/toy/small/1.0.0/*.tfrecord-* corpus ;;
    safetensors) cp "$golden"/hf_weights/{expected,safetensors_shards/*}.safetensors corpus ;;
    torch) cp "$golden"/hf_weights/*.bin corpus ;;
    t5x)
      find "$golden/t5x_checkpoint" -type f | while read -r file; do
        labelled_seed "${file#"$golden"/t5x_checkpoint/}" "$file"
      done
      ;;
    tokenizer)
      for file in "$golden"/tokenizers/{bart,m2m100,marian_multi,mbart50,nllb,pegasus,t5gemma}/*; do
        if [[ $file != */expected.json ]]; then labelled_seed "${file#"$golden"/tokenizers/}" "$file"; fi
      done
      labelled_seed bundle "$golden/tokenizers/bart.bundle"
      ;;
  esac
}

for target in "$@"; do
  work=$root/build-fuzz/runs/$target
  rm -rf "$work/corpus"
  mkdir -p "$work/corpus"
  cd "$work"
  plant_seeds "$target"
  # A longer seed would be cut, and a cut tokenizer.json is refused at once.
  if [[ $target == tokenizer ]]; then longest=40000; else longest=8192; fi
  if ! PENTAD_FUZZ_TARGET=$target "$root/build-fuzz/tests/fuzz/pentad_fuzz" corpus -seed=1 \
    -max_total_time="$seconds" -max_len="$longest" -timeout=60 -malloc_limit_mb=1000 >log 2>&1; then
    tail -n 60 log >&2
    echo "error: the $target target found a fault. The input is in $work." >&2
    exit 1
  fi
  echo "$target: $(tail -n 1 log)"
done
