#!/usr/bin/env python3
"""A plain Keras experiment, read from a YAML file. It ends in the same weights everywhere if it is run as

python -m isobit.torch examples/keras_experiment.py examples/keras_experiment.yaml
"""

from __future__ import annotations

import argparse
import hashlib
import os
from pathlib import Path

os.environ["KERAS_BACKEND"] = "torch"

import keras
import yaml


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", type=Path)
    experiment = yaml.safe_load(parser.parse_args().experiment.read_bytes())

    keras.utils.set_random_seed(experiment["seed"])
    points = keras.random.normal((experiment["samples"], 12))
    classes = keras.ops.argmax(points[:, :3] + points[:, 3:6], axis=1)
    layers = [
        getattr(keras.layers, kind)(**settings) for layer in experiment["layers"] for kind, settings in layer.items()
    ]
    model = keras.Sequential(layers)
    model.compile(**experiment["compile"])
    history = model.fit(points, classes, verbose=0, **experiment["fit"]).history
    print(f"loss {history['loss'][0]:.6f} to {history['loss'][-1]:.6f}")
    print("weights", hashlib.sha256(b"".join(weight.tobytes() for weight in model.get_weights())).hexdigest()[:16])


if __name__ == "__main__":
    main()
