#!/usr/bin/env python3
"""Fetches a timm ResNet from the model hub into a folder that crosskern-resnet reads."""

import argparse
import json
import shutil
from pathlib import Path

from huggingface_hub import hf_hub_download

# timm's own repositories do not name the classes; this one does, in the same order.
LABEL_SOURCE = "microsoft/resnet-50"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="timm/resnet18.a1_in1k or timm/resnet50.a1_in1k")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()

    weights = hf_hub_download(arguments.model, "model.safetensors")
    config = Path(hf_hub_download(LABEL_SOURCE, "config.json"))
    names = json.loads(config.read_text(encoding="utf-8"))["id2label"]
    arguments.folder.mkdir(parents=True, exist_ok=True)
    labels = "".join(f"{names[str(index)]}\n" for index in range(len(names)))
    (arguments.folder / "labels.txt").write_text(labels, encoding="utf-8")
    partial = arguments.folder / "model.partial"
    shutil.copyfile(weights, partial)
    partial.replace(arguments.folder / "model.safetensors")


if __name__ == "__main__":
    main()
