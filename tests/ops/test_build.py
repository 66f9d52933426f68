"""Compiling and caching, on a source file that takes no time to build."""

import ctypes
import os
import shlex
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tf_caps.ops import build, library


class Project:
    """One source file, its header, a cache, and a compiler that counts its calls."""

    def __init__(self, folder):
        self.header, self.cache, self._log = folder / "answer.h", folder / "cache", folder / "log"
        self.header.write_text("#define ANSWER 41\n")
        source = '#include "answer.h"\nextern "C" int answer() { return ANSWER + EXTRA; }\n'
        (folder / "answer.cc").write_text(source)
        counting = f'echo >> {shlex.quote(str(self._log))}; exec "$@"'
        self._compiler = ["sh", "-c", counting, "sh", *build.cxx()]

    def build(self, extra=0, environment=""):
        unit = build.Unit("answer.cc", [*self._compiler, "-fPIC", f"-DEXTRA={extra}"], environment)
        return build.shared_library([unit], build.cxx())

    def answer(self, **arguments):
        return ctypes.CDLL(self.build(**arguments)).answer()

    def compilations(self):
        return len(self._log.read_text())


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "a folder é"
    folder.mkdir()
    monkeypatch.setattr(build, "SOURCES", folder)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("TF_CAPS_CACHE", str(folder / "cache"))
    return Project(folder)


def test_a_second_use_compiles_nothing(project):
    assert [project.answer(), project.answer()] == [41, 41]
    assert project.compilations() == 1
    assert project.build().parent == project.cache


def test_no_change_loads_a_stale_library(project):
    assert project.answer() == 41
    assert project.answer(extra=1) == 42
    project.header.write_text("#define ANSWER 50\n")
    assert project.answer() == 50
    assert project.build(environment="another TensorFlow") != project.build()


def test_the_key_holds_tensorflows_version_and_the_compilers_features(monkeypatch):
    def environments(version):
        return [unit.environment for unit in build.cpu_units([], version)]

    before = environments("2.22.0")
    assert environments("2.22.1")[0] != before[0]
    monkeypatch.setenv("CXX", shlex.join([*build.cxx(), "-D__ANOTHER_FEATURE__"]))
    assert not set(environments("2.22.0")) & set(before)


def test_builders_that_start_together_compile_once(project):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: project.answer(), range(4))) == [41] * 4
    assert project.compilations() == 1


def test_a_failed_build_gives_the_compilers_error_and_leaves_nothing(project):
    project.header.write_text("#error no answer today\n")
    with pytest.raises(build.BuildError, match=r"(?s)no answer today.*CXX"):
        project.build()
    assert {path.name for path in project.cache.iterdir()} <= {"build.lock"}


def test_a_cache_that_cannot_be_written_gives_way_to_a_private_one(project, tmp_path):
    project.cache.write_text("a file, which stops even root from making the folder")
    fallback = project.build().parent
    assert fallback == tmp_path / f"tf_caps-{os.getuid()}"
    assert fallback.stat().st_mode & 0o777 == 0o700

    fallback.chmod(0o777)
    with pytest.raises(build.BuildError, match=r"not private.*TF_CAPS_CACHE"):
        project.build()


def test_the_default_cache_follows_xdg(project, tmp_path, monkeypatch):
    monkeypatch.delenv("TF_CAPS_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert project.build().parent == tmp_path / "tf_caps"


def test_a_damaged_library_names_the_folder_to_delete(project):
    path = project.build()
    path.write_bytes(b"not a library")
    with pytest.raises(build.BuildError, match=f"Delete {project.cache}"):
        library._load(path)


def test_cuda_home_wins_over_the_path(tmp_path, monkeypatch):
    for toolkit in ("on path", "chosen"):
        (tmp_path / toolkit / "bin").mkdir(parents=True)
        (tmp_path / toolkit / "bin/nvcc").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "on path/bin"))
    monkeypatch.delenv("CUDA_HOME", raising=False)
    assert build.nvcc() == str(tmp_path / "on path/bin/nvcc")
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "chosen"))
    assert build.nvcc() == str(tmp_path / "chosen/bin/nvcc")
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "mistyped"))
    with pytest.raises(build.BuildError, match="mistyped has no bin/nvcc"):
        build.nvcc()
