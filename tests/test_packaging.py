"""Each installed form, used from outside the checkout. It needs a finished build/."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BACKENDS = ("vulkan", "gl")
DRIVER_LISTS = ("VK_ICD_FILENAMES", "VK_DRIVER_FILES", "__EGL_VENDOR_LIBRARY_FILENAMES")
# These test how the parts fit together, and code without optimization builds much sooner.
QUICK = "-DCMAKE_BUILD_TYPE=None"


def cached(name):
    return re.search(
        rf"^{name}:\w+=(.*)", (ROOT / "build/CMakeCache.txt").read_text(), re.MULTILINE
    )[1]


# With these, another build finds the objects of build/ in ccache.
AS_BUILT = {
    "CROSSKERN_TOOLCHAIN": cached("CROSSKERN_TOOLCHAIN") or "base",
    "SKBUILD_CMAKE_DEFINE": f"CROSSKERN_WERROR={cached('CROSSKERN_WERROR')}",
    "CC": cached("CMAKE_C_COMPILER"),
    "CXX": cached("CMAKE_CXX_COMPILER"),
}


def run(*command, cwd=None, status=0, **variables):
    # scripts/software-gpu lends Mesa 26 a C++ runtime, which would hide a missing one of ours.
    clean = {
        key: value
        for key, value in os.environ.items()
        if key not in ("LD_LIBRARY_PATH", "PYTHONPATH", "VK_LAYER_PATH")
    }
    clean |= {
        "CROSSKERN_MESA": "system",
        "CROSSKERN_REQUIRE": "vulkan,gl",
        "CROSSKERN_CACHE_DIR": "off",
        **variables,
    }
    done = subprocess.run(
        [ROOT / "scripts/software-gpu", *command],
        cwd=cwd,
        env=clean,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    assert done.returncode == status, done.stdout
    return done.stdout


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(ROOT / "examples/tutorial", tmp_path / "my project")


def runtime_of(program):
    return Path(re.search(r"libstdc\+\+\S* => (\S+)", run("ldd", program))[1]).resolve()


def build_and_run(project, *options, target="all", build="build", **variables):
    run("cmake", "-B", build, "-G", "Ninja", QUICK, *options, cwd=project, **variables)
    run("cmake", "--build", build, "--target", target, cwd=project, **variables)
    for backend in BACKENDS:
        assert run(project / build / "saxpy", CROSSKERN_BACKEND=backend) == f"{backend}: 12 24 36\n"
    assert runtime_of(project / build / "saxpy") == runtime_of(
        shutil.which("cmake", path="/usr/bin")
    )


def check_prefix(prefix, project):
    loaded = run("ldd", prefix / "bin/crosskern")
    assert "not found" not in loaded and str(ROOT) not in loaded and "/toolchain/" not in loaded
    assert (
        run(prefix / "bin/crosskern", "run", "--json", "saxpy.toml", cwd=project).count('"pass"')
        >= 3
    )
    check_command(prefix / "bin/crosskern", project)


def check_command(command, project):
    run(command, "conformance", "--filter", "*luminance*", cwd=project)
    (project / "idle.comp").write_text("#version 450\nvoid main() {}\n")
    run("glslangValidator", "-V", "idle.comp", "-o", "idle.spv", cwd=project)
    program = [ROOT / "build/bin/vulkan_program", "shader=idle.spv", "dispatch", "submit"]
    captured = run(command, "capture", "--out", "cases", "--", *program, cwd=project)
    assert "captured 1 of 1 kernel" in captured


def test_installed_prefix(tmp_path, project):
    run("cmake", "--install", ROOT / "build", "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    check_prefix(prefix, project)
    build_and_run(project, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert "PASSED  ] 2 tests" in run(project / "build/saxpy_test")
    timings = run(project / "build/saxpy_benchmark", "--benchmark_min_time=0.01")
    assert all(f"saxpy/{backend}/manual_time" in timings for backend in BACKENDS)
    assert "ERROR" not in timings
    no_devices = os.environ | dict.fromkeys(DRIVER_LISTS, "none.json") | {"CROSSKERN_REQUIRE": ""}
    for program in ("saxpy_test", "saxpy_benchmark"):
        done = subprocess.run(project / "build" / program, env=no_devices, capture_output=True)
        assert done.returncode == 1, program

    shader = project / "saxpy.comp"
    shader.write_text(
        shader.read_text()
        .replace("alpha * x[i]", "SCALE * alpha * x[i]")
        .replace("void main", '#include "scale.glsl"\nvoid main')
    )
    for scale, expected in ((1, "12 24 36"), (2, "14 28 42")):
        (project / "scale.glsl").write_text(f"#define SCALE {scale}\n")
        run("cmake", "--build", "build", "--target", "saxpy", cwd=project)
        assert expected in run(project / "build/saxpy")


def test_a_package_serves_only_its_own_minor_version(tmp_path, project):
    run("cmake", "--install", ROOT / "build", "--prefix", tmp_path / "prefix")
    lists = project / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("(crosskern REQUIRED)", "(crosskern 0.1 REQUIRED)"))
    prefix = f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix"
    assert "not accepted" in run("cmake", "-B", "build", prefix, cwd=project, status=1)


def test_the_docs_tell_the_truth(tmp_path, project):
    run("cmake", "--install", ROOT / "build", "--prefix", tmp_path / "prefix")
    build_and_run(project, f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix", target="saxpy")
    tutorial = (ROOT / "docs/tutorial.md").read_text()

    def run_edited(file, text, **how):
        (project / file).write_text(text)
        run("cmake", "--build", "build", "--target", "saxpy", cwd=project)
        return run(project / "build/saxpy", **how)

    shader = (project / "saxpy.comp").read_text().replace("i < count", "i <= count")
    (promised,) = re.findall(r"^saxpy\.comp:9: .*", tutorial, re.MULTILINE)
    assert promised in run_edited("saxpy.comp", shader, status=1, CROSSKERN_CHECK="1")
    header = (project / "saxpy.hpp").read_text().replace("float alpha", "double alpha")
    assert "'alpha'" in run_edited("saxpy.hpp", header, status=1)

    program, output, *_ = snippets("docs/library.md")
    assert run_edited("saxpy.cpp", program, CROSSKERN_BACKEND="vulkan") == output
    assert run(project / "build/saxpy", CROSSKERN_BACKEND="gl") == output


def snippets(page):
    """The page's C++ and its output. A line that ends in `// {1, 2}` now checks that result."""
    text = (ROOT / page).read_text()
    text = re.sub(
        r"(?m)^\S+ (\w+) = .*;(?= +// (\{.*\})$)", r"\g<0> expect(\1, \2, __LINE__);", text
    )
    return re.findall(r"```(?:cpp|text)\n(.*?)```", text, re.DOTALL)


def test_the_snippets_run(tmp_path):
    project = shutil.copytree(ROOT / "tests/snippets", tmp_path / "project")
    shutil.copy(ROOT / "examples/tutorial/saxpy.comp", project)
    pages = {
        "readme": snippets("README.md"),
        "library": snippets("docs/library.md")[2:],
        "kernels": snippets("docs/kernels.md"),
    }
    engines = ("frames", "vulkan_device", "vulkan_work", "vulkan_semaphores", "gl")
    pages |= {name: [part] for name, part in zip(engines, snippets("docs/engines.md"), strict=True)}
    for name, parts in pages.items():
        (project / f"{name}.inc").write_text("".join(parts))
    run("cmake", "--install", ROOT / "build", "--prefix", tmp_path / "prefix")
    prefix = f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix"
    run("cmake", "-B", "build", "-G", "Ninja", QUICK, prefix, cwd=project)
    run("cmake", "--build", "build", cwd=project)
    results = sum("".join(parts).count("// {") for parts in pages.values())
    for backend in BACKENDS:
        output = run(project / "build/snippets", cwd=project, CROSSKERN_BACKEND=backend)
        assert output.count("as promised") == results, output
        assert "Pixels is a storage_buffer" in output and "data[4] in line 6" in output, output


def test_debian_package(tmp_path, project):
    run("cpack", "--config", ROOT / "build/CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("*.deb")
    assert "libc6" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    check_prefix(tmp_path / "root/usr", project)
    build_and_run(project, f"-DCMAKE_PREFIX_PATH={tmp_path}/root/usr", target="saxpy")


def test_fetch_content(tmp_path, project):
    commit = run("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    lists = project / "CMakeLists.txt"
    fetch = f"""include(FetchContent)
        FetchContent_Declare(crosskern GIT_REPOSITORY "{ROOT.as_uri()}" GIT_TAG {commit})
        FetchContent_MakeAvailable(crosskern)"""
    lists.write_text(lists.read_text().replace("find_package(crosskern REQUIRED)", fetch))
    # With the flags of build/, and the sources as far away as there, ccache has most objects.
    copy = tmp_path / "crosskern"
    run("git", "clone", ROOT, copy)
    names = ("CROSSKERN_TOOLCHAIN", "CROSSKERN_WERROR", "CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER")
    options = [f"-D{name}={cached(name)}" for name in (*names, "CMAKE_BUILD_TYPE")]
    options += [
        f"-DFETCHCONTENT_SOURCE_DIR_CROSSKERN={copy}",
        "-DCMAKE_CXX_FLAGS_RELEASE=-O2 -DNDEBUG",
    ]
    if shutil.which("ccache"):
        options += ["-DCMAKE_CXX_COMPILER_LAUNCHER=ccache"]
    build_and_run(project, *options, target="saxpy", build=copy / "build", CCACHE_BASEDIR=str(copy))
    assert "api_test" not in run("ninja", "-C", copy / "build", "-t", "targets", "all")


def fresh_venv(tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    return tmp_path / "venv/bin"


def test_the_wheel(tmp_path, project):
    run(ROOT / "scripts/wheel", tmp_path, **AS_BUILT)
    (wheel,) = tmp_path.glob("crosskern-*manylinux*.whl")
    venv = fresh_venv(tmp_path)
    run(venv / "pip", "install", wheel, "pytest")
    (package,) = venv.parent.glob("lib/*/site-packages/crosskern")
    assert (package / "py.typed").exists() and (package / "_core.pyi").exists()
    for binary in (package / "bin/crosskern", *package.glob("_core*.so")):
        outside = re.findall(
            rf"(lib[\w+]+)\S* => (?!{re.escape(str(venv.parent))})", run("ldd", binary)
        )
        assert set(outside) <= {"libc", "libm", "librt", "libz", "libgcc_s", "libstdc++"}

    assert run(venv / "python", "saxpy.py", cwd=project) == "agree [12. 24. 36.]\n"
    no_drivers = [f"{name}=none.json" for name in DRIVER_LISTS]
    judged = ["crosskern", "run", "saxpy.toml", "--json", "--backend", "reference"]
    assert '"pass"' in run(
        "env", f"PATH={venv}", *no_drivers, *judged, cwd=project, CROSSKERN_REQUIRE=""
    )
    check_command(venv / "crosskern", project)
    (project / "test_it.py").write_text("def test_it(ck_device):\n    assert ck_device.info.name\n")
    assert "2 passed" in run(venv / "pytest", "test_it.py", cwd=project)
    if AS_BUILT["CROSSKERN_TOOLCHAIN"] != "base":
        matrices = "#version 450\n#extension GL_KHR_cooperative_matrix : require\nvoid main() {}"
        for first in ("numpy", "crosskern"):
            run(
                venv / "python",
                "-c",
                f"import {first}, crosskern; crosskern.Shader.from_source({matrices!r})",
            )


def test_pip_installs_from_git(tmp_path, project):
    venv = fresh_venv(tmp_path)
    in_its_copy = {"CCACHE_BASEDIR": str(tmp_path), "TMPDIR": str(tmp_path)}
    run(venv / "pip", "install", f"git+{ROOT.as_uri()}", **AS_BUILT, **in_its_copy)
    assert run(venv / "python", "saxpy.py", cwd=project) == "agree [12. 24. 36.]\n"
    run(venv / "crosskern", "run", "saxpy.toml", cwd=project)
