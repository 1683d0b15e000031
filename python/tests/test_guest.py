"""The library shares its process with threads, forks, signals and the interpreter's exit."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import crosskern as ck

FILL = ck.Shader.from_source("""
    layout(local_size_x = 4) in;
    buffer X { float x[]; };
    void main() { x[gl_GlobalInvocationID.x] = 1.0; }""")

PRELUDE = """
import os, signal, subprocess, sys, threading, time
import crosskern as ck
device = ck.open_device(sys.argv[1])
kernel = device.kernel(ck.Shader.from_source('''
    layout(local_size_x = 64) in;
    buffer Y { uint y[]; };
    void main() {
      uint h = y[0];
      h = h * h + 7u;  // No loop: a driver that caps loops would run the work inside submit().
      y[gl_LocalInvocationIndex] = h;
    }'''))
y = device.zeros(64, "u4")
device.run(kernel, ck.Groups(), y=y)
"""


def output_of(device: ck.Device, program: str, status: int = 0) -> str:
    """The time-out only keeps a hang from stopping the other tests."""
    command = [sys.executable, "-c", PRELUDE + program, device.info.backend]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    return done.stdout


def in_threads(*jobs: Callable[[], object]) -> None:
    with ThreadPoolExecutor(len(jobs)) as pool:
        for done in [pool.submit(job) for job in jobs]:
            done.result()


def test_a_forked_child_gets_an_error_and_the_parent_goes_on(device: ck.Device) -> None:
    program = """
if os.fork() == 0:
    for call in (y.read, device.wait, lambda: device.zeros(1), ck.open_device):
        try:
            call()
        except ck.UnsupportedError as error:
            print("fork" in str(error), flush=True)
    del device, kernel, y, call
    sys.exit(0)
print(os.wait()[1], y.read().size)
"""
    assert output_of(device, program).split() == ["True"] * 4 + ["0", "64"]


def test_a_forked_child_keeps_its_exit_status(device: ck.Device) -> None:
    program = """
both = ck.open_device("both")
both.zeros(1).read()
if os.fork() == 0:
    print("child")
    sys.exit(3)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert output_of(device, program).split() == ["child", "3"]


def test_ctrl_c_ends_a_wait_and_the_process(device: ck.Device) -> None:
    if not device.info.software:
        pytest.skip("the work would hold a GPU for hours")
    program = """
signal.signal(signal.SIGINT, signal.default_int_handler)
device.submit(device.commands().dispatch(kernel, ck.Groups(60000, 60000), y=y))
for call in (device.wait, y.read):
    try:
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        call()
    except KeyboardInterrupt:
        print("interrupted")
"""
    assert output_of(device, program).split() == ["interrupted"] * 2


LONG_WORK = """
signal.signal(signal.SIGINT, signal.default_int_handler)
device.submit(device.commands().dispatch(kernel, ck.Groups(60000, 60000), y=y))
def interrupt_soon():
    subprocess.Popen(["sh", "-c", f"sleep 0.3; kill -INT {os.getpid()}"])
"""


@pytest.mark.parametrize(
    "action",
    [
        "device.zeros(1000).read()",
        "del device, kernel, y; [time.sleep(0.1) for _ in range(600)]",
        "threading.Thread(target=lambda: device.zeros(1).read(), daemon=True).start();"
        " time.sleep(0.1); device.zeros(1).read()",
    ],
    ids=["allocating", "closing", "behind_another_thread"],
)
def test_ctrl_c_ends_other_waits_too(device: ck.Device, action: str) -> None:
    if not device.info.software:
        pytest.skip("the work would hold a GPU for hours")
    program = f"""
try:
    interrupt_soon()
    {action}
except KeyboardInterrupt:
    print("interrupted")
"""
    assert output_of(device, LONG_WORK + program) == "interrupted\n"


def test_ctrl_c_between_waits_ends_the_process(device: ck.Device) -> None:
    if not device.info.software:
        pytest.skip("the work would hold a GPU for hours")
    assert output_of(device, LONG_WORK + "interrupt_soon(); time.sleep(60)", -signal.SIGINT) == ""


def test_the_process_may_end_under_a_daemon_thread(device: ck.Device) -> None:
    program = """
started = threading.Event()
def work():
    while True:
        device.run(kernel, ck.Groups(), y=[0] * 64)
        started.set()
threading.Thread(target=work, daemon=True).start()
print(started.wait())
"""
    assert output_of(device, program) == "True\n"


def test_a_failure_is_raised_in_the_thread_that_submitted(device: ck.Device) -> None:
    checked = ck.open_device(device.info.backend, check=True)
    kernel = checked.kernel(FILL)
    turn = threading.Barrier(2, timeout=60)

    def faulty() -> None:
        checked.submit(checked.commands().dispatch(kernel, ck.Groups(), x=checked.zeros(3)))
        turn.wait()
        turn.wait()
        with pytest.raises(ck.CheckError, match="out-of-range write"):
            checked.wait()

    def sound() -> None:
        turn.wait()
        try:
            checked.run(kernel, ck.Groups(), x=np.zeros(4))
            checked.wait()
        finally:
            turn.wait()

    in_threads(faulty, sound)


def test_a_failure_is_not_lost_with_a_thread_that_only_submits(device: ck.Device) -> None:
    checked = ck.open_device(device.info.backend, check=True)
    x = checked.zeros(3)
    commands = checked.commands().dispatch(checked.kernel(FILL), ck.Groups(), x=x)
    with ThreadPoolExecutor(1) as pool:
        for call in (checked.wait, x.read):
            pool.submit(checked.submit, commands).result()
            with pytest.raises(ck.CheckError):
                call()


def test_both_apis_see_writes_and_submissions_in_one_order() -> None:
    both = ck.open_device("both")
    copy = ck.Shader.from_source(
        "buffer X { uint x; }; buffer Y { uint y; }; void main() { y = x; }"
    )
    x, y = both.zeros(1, np.uint32), both.zeros(1, np.uint32)
    commands = both.commands().dispatch(both.kernel(copy), ck.Groups(), x=x, y=y)
    in_threads(
        lambda: [x.write([i]) for i in range(800)],
        lambda: [both.submit(commands) for _ in range(200)],
    )
    assert both.findings == []


def test_a_capture_has_the_order_that_the_device_saw(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("CROSSKERN_CAPTURE", os.fspath(tmp_path))
    device = ck.open_device()
    kernel = device.kernel(
        ck.Shader.from_source("""
        buffer X { uint x; };
        layout(push_constant) uniform P { uint a; };
        void main() { x = x * 31u + a; }""")
    )
    x = device.zeros(1, np.uint32)
    in_threads(
        *[
            lambda a=a: [device.run(kernel, ck.Groups(), x=x, a=a) for _ in range(100)]
            for a in range(4)
        ]
    )
    replayed = 0
    for step in (tmp_path / "capture.toml").read_text().split("params.a = ")[1:]:
        replayed = (replayed * 31 + int(step[0])) % 2**32
    assert x.read().tolist() == [replayed]
