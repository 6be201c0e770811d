"""Every kernel compiles to machine code for an H100, with the types that real fits give it. That needs no GPU."""

import os
import pickle
import subprocess
import sys

# The simulator is switched on or off for a whole process, so each half has its own.
RECORD = """
import pickle, warnings, numpy as np
from reference_impls import CatBoostClassifier, XGBoostClassifier, XGBoostRegressor
from reference_impls.backends.cuda.kernels import compiler

warnings.simplefilter("ignore")
launches, launch = {}, compiler.launch

def recording(kernel, blocks, *arguments):
    assert not any(isinstance(arg, np.ndarray) for arg in arguments), "this would be copied to and fro"
    kinds = [np.zeros((1,) * arg.ndim, arg.dtype) if hasattr(arg, "copy_to_host") else arg for arg in arguments]
    launches[kernel.__name__, str([getattr(arg, "dtype", type(arg)) for arg in kinds])] = kinds
    launch(kernel, blocks, *arguments)

compiler.launch = recording
X = np.random.default_rng(0).normal(size=(30, 2))
settings = {"n_estimators": 1, "max_depth": 2, "max_bins": 4, "subsample": 0.9, "device": "cuda"}
XGBoostRegressor(**settings).fit(X, X[:, 0]).predict(X)
XGBoostClassifier(**settings).fit(X.astype("f4"), X[:, 0] > 0)
CatBoostClassifier(**settings).fit(X, np.arange(30) % 3)
pickle.dump(launches, open("launches", "wb"))
"""
COMPILE = """
import pickle
from numba_cuda_mlir import cuda
from numba_cuda_mlir.numba_cuda.typing.typeof import typeof
import reference_impls.backends.cuda.prediction, reference_impls.backends.cuda.recipes
from reference_impls.backends.cuda.kernels.compiler import KERNELS

launches, codes, binaries = pickle.load(open("launches", "rb")), {}, {}
for (name, _), arguments in launches.items():
    function, signature = KERNELS[name].py_func, tuple(map(typeof, arguments))
    compiled = cuda.jit(function, chip="sm_90", annotations_as_signatures=False).compile(signature).metadata
    codes[name], binaries[name] = compiled["ptx"], compiled["cubin"]
pickle.dump((set(KERNELS), codes, binaries), open("codes", "wb"))
"""


def test_every_kernel_compiles_for_sm_90(tmp_path):
    for program, is_simulated in ((RECORD, "1"), (COMPILE, "0")):
        variables = os.environ | {"NUMBA_ENABLE_CUDASIM": is_simulated}
        subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=variables, check=True)
    kernels, codes, binaries = pickle.loads((tmp_path / "codes").read_bytes())
    assert set(codes) == kernels
    assert all(".target sm_90" in code and ".entry" in code for code in codes.values())
    assert all(binary.startswith(b"\x7fELF") for binary in binaries.values())
    assert "atom.shared.add.u32" in codes["build"]
    assert not any("atom" in line and ".f" in line for code in codes.values() for line in code.splitlines())
