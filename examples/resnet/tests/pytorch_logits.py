#!/usr/bin/env python3
"""Prints PyTorch's logits for a photograph, one a line. It made resnet18_logits.txt."""

import argparse

import numpy as np
import timm
import torch
from PIL import Image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="such as resnet18.a1_in1k")
    parser.add_argument("photograph", help="a square picture")
    arguments = parser.parse_args()

    pixels = torch.tensor(np.array(Image.open(arguments.photograph).convert("RGB"))) / 255
    small = torch.nn.functional.adaptive_avg_pool2d(pixels.permute(2, 0, 1), 224)
    mean = torch.tensor([0.485, 0.456, 0.406])[:, None, None]
    deviation = torch.tensor([0.229, 0.224, 0.225])[:, None, None]
    model = timm.create_model(arguments.model, pretrained=True).eval()
    for logit in model(((small - mean) / deviation)[None])[0].tolist():
        print(f"{logit:.5f}")


if __name__ == "__main__":
    main()
