"""Writes tfds/: a data set by TFDS, the rows of its slices, and files by array_record."""

import argparse
import gzip
import json
import os
import shutil
import tempfile
from pathlib import Path

os.environ["NO_GCE_CHECK"] = "true"

import numpy as np
import tensorflow_datasets as tfds
from array_record.python.array_record_module import ArrayRecordWriter

tfds.core.utils.gcs_utils._is_gcs_disabled = True

SLICES = [
    "train",
    "test",
    "all",
    "train[:5%]",
    "train[:7%]",
    "train[1%:3%]",
    "train[-15%:]",
    "train[12.5%:40%]",
    "train[10:20%]",
    "train[5:40]",
    "train[-7:]",
    "train[:-48]",
    "train[1shard]",
    "train[:2shard]",
    "train[-1shard:]",
    "test+train[:3]",
    "train[:10%]+train[-10%:]",
]
ARRAY_RECORD_OPTIONS = {
    "uncompressed": "group_size:7,uncompressed",
    "zstd": "group_size:1,zstd",
    "brotli": "group_size:16,brotli",
    "snappy": "group_size:64,snappy",
    "transpose": "group_size:64,transpose",
}
FEATURES = tfds.features.FeaturesDict(
    {
        "idx": np.int32,
        "text": tfds.features.Text(),
        "score": np.float32,
        "spans": tfds.features.Sequence({"start": np.int64}),
    }
)


def row(i):
    return {"idx": i, "text": "año " + "x" * i, "score": i / 4, "spans": {"start": [-i] * (i % 3)}}


class Toy(tfds.core.GeneratorBasedBuilder):
    VERSION = tfds.core.Version("1.0.0")
    BUILDER_CONFIGS = (tfds.core.BuilderConfig(name="small"),)

    def _info(self):
        return tfds.core.DatasetInfo(builder=self, features=FEATURES)

    def _split_generators(self, dl_manager):
        return {"train": self._generate_examples(0, 50), "test": self._generate_examples(50, 56)}

    def _generate_examples(self, begin, end):
        return ((i, row(i)) for i in range(begin, end))


def write_dataset(out, scratch):
    builder = Toy(data_dir=scratch)
    config = tfds.download.DownloadConfig(try_download_gcs=False, num_shards=3)
    builder.download_and_prepare(download_config=config)
    shutil.copytree(scratch / "toy", out / "toy", dirs_exist_ok=True)
    in_order = tfds.ReadConfig(interleave_cycle_length=1, try_autocache=False)
    slices = {
        split: [int(x["idx"]) for x in builder.as_dataset(split=split, read_config=in_order)]
        for split in SLICES
    }
    (out / "slices.json").write_text(json.dumps(slices) + "\n")


def write_array_records(out, scratch):
    for name, options in ARRAY_RECORD_OPTIONS.items():
        writer = ArrayRecordWriter(str(scratch / name), options)
        # The last row crosses a 64 KiB block when it is not compressed.
        for i in [*range(40), 70001]:
            writer.write(FEATURES.serialize_example(row(i)))
        writer.close()
        packed = gzip.compress((scratch / name).read_bytes(), mtime=0)
        (out / f"{name}.array_record.gz").write_bytes(packed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    out = parser.parse_args().out / "tfds"
    with tempfile.TemporaryDirectory() as scratch:
        write_dataset(out, Path(scratch))
        write_array_records(out, Path(scratch))


if __name__ == "__main__":
    main()
