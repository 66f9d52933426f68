"""`make cuda-check`: the CUDA kernels on a GPU, against the oracle and against `grid_sample`.

It needs nvcc, NumPy and a CUDA build of PyTorch, which holds the device memory. No TensorFlow.
"""

import sys
from dataclasses import replace

import numpy as np
from support import native, renderer_cases

from experiments.benchmark.scene import Scene

try:
    import torch
    from torch.utils.benchmark import Timer

    from experiments.benchmark import torch_renderer
    from tf_caps.ops import build  # needs filelock, which PyTorch brings
except ModuleNotFoundError as error:
    print(f"error: {error}. Install a CUDA build of PyTorch.", file=sys.stderr)
    sys.exit(2)

# Pose gradients jump at texel borders, and rounding moves a few of millions of pixels across one.
TOLERANCE = 1e-2


class DeviceKernels(native.Kernels):
    """Keeps its arrays in PyTorch tensors. Both use CUDA's default stream."""

    def __init__(self, library, device):
        super().__init__(library)
        self.device = device

    def upload(self, array):
        return torch.from_numpy(super().upload(array)).to(self.device)

    def download(self, array):
        return array.cpu().numpy()

    def address(self, array):
        return array.data_ptr()


def contests(kernels, scene):
    """Yields a name, a call of our kernels, the arrays that it fills, and a call of PyTorch."""
    arrays = scene.likelihood_inputs()
    case = arrays | {"opacity": None}
    run, values, gradients = kernels.prepare_likelihood(case, np.ones(scene.batch))
    outputs = values, gradients | {"alpha_logits": gradients["masks"]}
    yield "likelihood", run, outputs, torch_renderer.likelihood_pass(arrays, kernels.device)

    arrays = scene.render_inputs()
    run, *outputs = kernels.prepare_render(**arrays)
    yield "render", run, outputs, torch_renderer.render_pass(arrays, kernels.device)


def largest_difference(ours, theirs):
    pairs = [(ours[0], theirs[0]), *((ours[1][name], d) for name, d in theirs[1].items())]
    errors = [((one - twin).norm() / twin.norm()).item() for one, twin in pairs]
    return np.max(errors)  # unlike max(), it keeps NaN


def check(kernels, scene, seconds=1.0):
    """Prints a report, and returns the exit code."""
    failures = renderer_cases.failures(kernels)
    total = len(renderer_cases.CASES)
    print(f"{total - len(failures)} of {total} cases match the float64 oracle.")
    for name, errors in failures.items():
        print(f"  {name}: relative errors {errors}")
    if failures:
        return 1

    print(f"\nWith all gradients; median and interquartile range. {scene}.\n")
    print("| | Kernels, ms | `grid_sample`, ms | Ratio |\n|---|--:|--:|--:|")
    for channels in (1, 3):
        for name, run, outputs, baseline in contests(kernels, replace(scene, channels=channels)):
            run()
            difference = largest_difference(outputs, baseline())
            if not difference <= TOLERANCE:
                print(f"The {name} differs from PyTorch's by {difference:.3g} of its norm.")
                return 1
            # Timer waits for the GPU.
            timers = (Timer("call()", globals={"call": call}) for call in (run, baseline))
            ours, theirs = (timer.blocked_autorange(min_run_time=seconds) for timer in timers)
            times = " | ".join(f"{1e3 * t.median:.3f} ({1e3 * t.iqr:.3f})" for t in (ours, theirs))
            print(f"| {name}, C={channels} | {times} | {theirs.median / ours.median:.1f} |")
    return 0


def main():
    try:
        if not torch.cuda.is_available():
            raise build.BuildError(
                "PyTorch sees no GPU. This needs one, and a CUDA build of torch."
            )
        major, minor = torch.cuda.get_device_capability()
        library = build.shared_library([build.cuda_unit([10 * major + minor])], [build.nvcc()])
    except build.BuildError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    print(f"{torch.cuda.get_device_name()}, sm_{major}{minor}, PyTorch {torch.__version__}")
    return check(DeviceKernels(library, "cuda"), Scene())


if __name__ == "__main__":
    sys.exit(main())
