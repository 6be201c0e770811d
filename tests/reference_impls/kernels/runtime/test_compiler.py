import re
import shutil
from pathlib import Path

import reference_impls
from reference_impls.backends.cuda.kernels import compiler as gpu_compiler
from reference_impls.backends.cuda.kernels import histogram as gpu_histogram
from reference_impls.kernels.boosted.growth import grow_tree
from reference_impls.kernels.runtime.compiler import KERNELS_FOLDER, digest_of_sources

PACKAGE = Path(reference_impls.__file__).parent


def test_every_kernel_lies_in_a_folder_that_is_digested():
    decorator = re.compile(r"^@(kernel|routine|inlined|viewing|reordered|intrinsic)$", re.MULTILINE)
    files = [path for path in PACKAGE.rglob("*.py") if decorator.search(path.read_text("utf-8"))]
    assert len(files) > 30
    for path in files:
        folders = gpu_compiler.SOURCE_FOLDERS if "cuda" in path.relative_to(PACKAGE).parts else [KERNELS_FOLDER]
        assert any(path.is_relative_to(folder) for folder in folders), path


def test_editing_any_kernel_file_changes_the_digest(tmp_path):
    copies = [
        shutil.copytree(folder, tmp_path / str(number), ignore=shutil.ignore_patterns("__pycache__"))
        for number, folder in enumerate(gpu_compiler.SOURCE_FOLDERS)
    ]
    seen = {digest_of_sources(*copies)}
    for path in tmp_path.rglob("*.py"):
        path.write_bytes(path.read_bytes() + b"# edited\n")
        digest = digest_of_sources(*copies)
        assert digest not in seen, path
        seen.add(digest)


def test_the_caches_are_named_by_the_digest():
    assert digest_of_sources(KERNELS_FOLDER) in grow_tree._cache._impl.filename_base
    simulated_or_compiled = gpu_histogram.build
    assert simulated_or_compiled.py_func.__qualname__.endswith(digest_of_sources(*gpu_compiler.SOURCE_FOLDERS))
