#pragma once

namespace pentad {

// Devices in a grid. Device d is at row d / model and column d % model, so the devices that share
// a layer are neighbours, and on one host where they can be.
struct Mesh {
  int data = 1;   // Shards of the batch and of the experts.
  int model = 1;  // Shards of the heads, the hidden units and the vocabulary.

  int size() const { return data * model; }
  bool operator==(const Mesh&) const = default;
};

// A mesh, and the rows of it that this process has devices in.
struct MeshPlace {
  Mesh mesh = {};
  int first_data_shard = 0;
  int data_shards = 1;
};

}  // namespace pentad
