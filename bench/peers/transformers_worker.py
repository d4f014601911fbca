"""Answers each line with transformers' greedy output, for compare.py."""

import sys

from transformers import AutoTokenizer, T5ForConditionalGeneration


def main() -> None:
    tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])
    model = T5ForConditionalGeneration.from_pretrained(sys.argv[1])
    for line in sys.stdin:
        ids = model.generate(**tokenizer(line.strip(), return_tensors="pt"), max_new_tokens=64)
        print(tokenizer.decode(ids[0], skip_special_tokens=True), flush=True)


if __name__ == "__main__":
    main()
