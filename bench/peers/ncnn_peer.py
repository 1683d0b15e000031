"""ncnn's Vulkan backend in f16, on the same weights as everyone else."""

import statistics
import time
from typing import Any

import ncnn
from subjects import RUNS_IN_A_ROW, MissingError, Subject, WrongError
from torch_peer import SeededResNet

PLAIN_FLOATS = bytes(4)  # The tag before an array of weights.


class Writer:
    """Describes a network in ncnn's .param and .bin formats. Each layer gives its output's name."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.weights: list[bytes] = []
        self.blobs = 0

    def layer(
        self, kind: str, inputs: list[str], settings: str = "", outputs: int = 1
    ) -> list[str]:
        names = [f"blob{self.blobs + i}" for i in range(outputs)]
        self.blobs += outputs
        head = f"{kind} layer{len(self.lines)} {len(inputs)} {outputs}"
        self.lines.append(" ".join([head, *inputs, *names, settings]))
        return names

    def store(self, layer: Any) -> None:
        arrays = (tensor.detach().numpy().tobytes() for tensor in (layer.weight, layer.bias))
        self.weights += [PLAIN_FLOATS, *arrays]

    def conv(self, x: list[str], conv: Any, relu: bool) -> list[str]:
        self.store(conv)
        window = f"1={conv.kernel_size[0]} 3={conv.stride[0]} 4={conv.padding[0]}"
        settings = f"0={conv.out_channels} {window} 5=1 6={conv.weight.numel()} 9={int(relu)}"
        return self.layer("Convolution", x, settings)

    def resnet50(self, model: Any) -> str:
        x = self.conv(self.layer("Input", [], "0=224 1=224 2=3"), model.conv1, relu=True)
        x = self.layer("Pooling", x, "0=0 1=3 2=2 3=1 5=1")
        for block in (*model.layer1, *model.layer2, *model.layer3, *model.layer4):
            both = self.layer("Split", x, outputs=2)
            x, shortcut = both[:1], both[1:]
            if block.downsample is not None:
                shortcut = self.conv(shortcut, block.downsample[0], relu=False)
            for conv in (block.conv1, block.conv2, block.conv3):
                x = self.conv(x, conv, relu=conv is not block.conv3)
            x = self.layer("ReLU", self.layer("Eltwise", x + shortcut, "0=1"))
        x = self.layer("Pooling", x, "0=1 4=1")
        self.store(model.fc)
        settings = f"0={model.fc.out_features} 1=1 2={model.fc.weight.numel()}"
        return self.layer("InnerProduct", x, settings)[0]


def describe() -> str:
    return f"ncnn {ncnn.__version__}"


def resnet(network: SeededResNet, device_name: str) -> Subject:
    names = [ncnn.get_gpu_info(i).device_name() for i in range(ncnn.get_gpu_count())]
    if device_name not in names:
        raise MissingError(f"ncnn does not find {device_name}")
    writer = Writer()
    output = writer.resnet50(network.folded)
    param, weights = network.folder / "ncnn.param", network.folder / "ncnn.bin"
    param.write_text(
        "\n".join(["7767517", f"{len(writer.lines)} {writer.blobs}", *writer.lines, ""])
    )
    weights.write_bytes(b"".join(writer.weights))

    net = ncnn.Net()
    net.opt.use_vulkan_compute = True
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = True
    net.set_vulkan_device(names.index(device_name))
    if net.load_param(str(param)) != 0 or net.load_model(str(weights)) != 0:
        raise WrongError("ncnn does not load the network")
    image = ncnn.Mat(network.input[0].numpy()).clone()

    def infer() -> tuple[float, Any]:
        start = time.perf_counter()
        with net.create_extractor() as extractor:
            extractor.input("blob0", image)
            _, logits = extractor.extract(output)
        return time.perf_counter() - start, logits

    network.check(infer()[1].numpy().tolist(), "f16")
    return Subject(lambda: statistics.median(infer()[0] for _ in range(RUNS_IN_A_ROW)))
