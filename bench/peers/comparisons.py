"""The comparisons behind each key of ratios.json. docs/performance.md gives the method."""

import functools
import importlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from subjects import Layer, MissingError, Ours, Subject

BACKENDS = ("vulkan", "gl")
LAYERS = (
    Layer(3, 64, 224, 7, 2),
    Layer(64, 64, 56, 3, 1),
    Layer(128, 128, 28, 3, 1),
    Layer(256, 256, 14, 3, 1),
    Layer(512, 512, 7, 3, 1),
    Layer(64, 256, 56, 1, 1),
    Layer(1024, 256, 14, 1, 1),
    Layer(128, 128, 56, 3, 2),
)
TRANSFER_BYTES = 256 << 20
EAGER_CALLS = 1000

Maker = Callable[[], Subject]


@dataclass
class Pair:
    """Two sides to time in turns. A key with several pairs gets their geometric mean."""

    key: str
    peer: Maker
    ours: Maker
    case: str = ""
    headline: bool = True
    """Whether the key belongs in ratios.json. The others are context, and mostly losses."""


def peer_module(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise MissingError(f"Python lacks {error.name}") from error


class Comparisons:
    """Gives groups of pairs. Within a group, a maker that occurs twice is one subject."""

    def __init__(self, ours: Ours, folder: Path) -> None:
        self.ours = ours
        self.folder = folder

    def groups(self) -> Iterator[list[Pair]]:
        for batch in (32, 1):
            yield from (self.conv_f32(layer, batch) for layer in LAYERS)
        yield from (self.conv_f16(layer) for layer in LAYERS)
        yield from self.products()
        yield self.broadcast()
        for backend in BACKENDS:
            yield self.against_copy(backend)
            direct, cooperative = (
                self.workload(backend, f"ssdo/{x}") for x in ("direct", "cooperative")
            )
            yield [Pair(f"ssdo.{backend}", direct, cooperative)]
        yield self.resnets()
        for backend in BACKENDS:
            for key, dispatches in (("replay", 1000), ("roundtrip", 1)):
                raw, ours = (
                    self.maker("chain", backend, dispatches=dispatches, raw=x)
                    for x in (True, False)
                )
                yield [Pair(f"{key}.{backend}", raw, ours)]
        yield from self.transfers()
        peer = self.torch("eager", EAGER_CALLS)
        yield [
            Pair(f"eager.{name}", peer, self.maker("eager", name, calls=EAGER_CALLS))
            for name in BACKENDS
        ]

    def transfers(self) -> Iterator[list[Pair]]:
        for key, upward in (("upload", True), ("download", False)):
            for ending, mapped in (("", False), ("_mapped", True)):
                peer = self.torch("transfer", TRANSFER_BYTES, upward, mapped)
                yield [
                    Pair(
                        f"{key}{ending}.{name}",
                        peer,
                        self.maker(
                            "transfer", name, size=TRANSFER_BYTES, upward=upward, mapped=mapped
                        ),
                        headline=name == "vulkan" or not mapped,
                    )
                    for name in BACKENDS
                ]

    def maker(self, action: str, backend: str, **request: object) -> Maker:
        return lambda: self.ours.subject(action, backend, **request)

    def workload(self, backend: str, name: str) -> Maker:
        return self.maker("workload", backend, name=name)

    @staticmethod
    def torch(function: str, *arguments: object) -> Maker:
        return lambda: getattr(peer_module("torch_peer"), function)(*arguments)

    def conv_f32(self, layer: Layer, batch: int) -> list[Pair]:
        ours = {backend: self.maker("conv", backend, layer=[batch, *layer]) for backend in BACKENDS}
        f32, tf32 = (self.torch("conv", layer, batch, precision) for precision in ("f32", "tf32"))
        reduced = self.maker("conv", "vulkan", layer=[batch, *layer], reduced=True)
        return [
            *(Pair(f"conv_f32_b{batch}.{name}", f32, ours[name], str(layer)) for name in BACKENDS),
            Pair(
                f"conv_tf32_b{batch}.vulkan",
                tf32,
                ours["vulkan"],
                str(layer),
                headline=False,
            ),
            Pair(f"conv_reduced_b{batch}.vulkan", tf32, reduced, str(layer), headline=batch > 1),
        ]

    def conv_f16(self, layer: Layer) -> list[Pair]:
        peer = self.torch("conv", layer, 32, "f16")
        return [
            Pair(
                f"conv_f16_b32.{backend}",
                peer,
                self.maker("conv", backend, layer=[32, *layer], half=True),
                str(layer),
                headline=backend == "vulkan",
            )
            for backend in BACKENDS
        ]

    def products(self) -> Iterator[list[Pair]]:
        f32, tf32, f16 = (self.torch("gemm", 4096, kind) for kind in ("f32", "tf32", "f16"))
        yield [
            *(Pair(f"gemm_f32.{name}", f32, self.workload(name, "gemm/f32")) for name in BACKENDS),
            Pair("gemm_split.vulkan", f32, self.workload("vulkan", "gemm/split")),
        ]
        reduced = self.workload("vulkan", "gemm/reduced")
        yield [Pair("gemm_reduced.vulkan", tf32, reduced, headline=False)]
        yield [
            Pair("gemm_f16.vulkan", f16, self.workload("vulkan", "gemm/f16/weights")),
            Pair(
                "gemm_f16_plain_b.vulkan", f16, self.workload("vulkan", "gemm/f16"), headline=False
            ),
        ]

    def broadcast(self) -> list[Pair]:
        peer = self.torch("broadcast_add", (16, 16, 16, 16, 64, 64), (16, 1, 16, 1, 64, 1))
        name = "broadcast/six_dimensions"
        return [
            Pair("broadcast.vulkan", peer, self.workload("vulkan", name)),
            Pair(
                "broadcast.gl_shared",
                peer,
                self.workload("gl", f"{name}/imported_memory"),
            ),
            Pair("broadcast.gl", peer, self.workload("gl", name), headline=False),
        ]

    def against_copy(self, backend: str) -> list[Pair]:
        # A large copy in OpenGL's own buffers is no ceiling.
        copy = self.workload(backend, "copy/imported_memory" if backend == "gl" else "copy")
        luminance = self.workload(backend, "luminance/shared_memory")
        channels = self.workload(backend, "broadcast/channels")
        return [
            Pair(f"luminance.{backend}", copy, luminance),
            Pair(f"broadcast_over_copy.{backend}", copy, channels, headline=False),
        ]

    @functools.cached_property
    def network(self) -> Any:
        return peer_module("torch_peer").SeededResNet(self.folder)

    def our_resnet(self, backend: str, precision: str, host: bool = False) -> Maker:
        def make() -> Subject:
            half = precision == "f16"
            folder = str(self.network.folder)
            subject = self.ours.subject(
                "resnet", backend, folder=folder, half=half, reduced=precision == "tf32", host=host
            )
            self.network.check(subject.logits, precision)
            share = subject.facts["device_bytes"] / (self.network.weight_count * (2 if half else 4))
            subject.plan = f"holds {share:.2f} times its weights"
            return subject

        return make

    def resnets(self) -> list[Pair]:
        def torch(precision: str) -> Maker:
            return lambda: self.network.subject(precision)

        def ncnn() -> Subject:
            device = self.ours.ask("device", backend="vulkan")["name"]
            subject: Subject = peer_module("ncnn_peer").resnet(self.network, device)
            return subject

        f32, tf32, vulkan = torch("f32"), torch("tf32"), self.our_resnet("vulkan", "f32")
        return [
            Pair("resnet50_f32_b1.vulkan", f32, vulkan),
            Pair("resnet50_f32_b1.gl", f32, self.our_resnet("gl", "f32")),
            Pair("resnet50_tf32_b1.vulkan", tf32, vulkan, headline=False),
            Pair("resnet50_reduced_b1.vulkan", tf32, self.our_resnet("vulkan", "tf32")),
            Pair("resnet50_f16_b1.vulkan", torch("f16"), self.our_resnet("vulkan", "f16")),
            Pair(
                "resnet50_ncnn.vulkan",
                ncnn,
                self.our_resnet("vulkan", "f16", host=True),
            ),
        ]
