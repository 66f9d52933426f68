"""Packaging that pyproject.toml cannot express: custom_ops/ ships as tf_caps/custom_ops/."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=["tf_caps", "tf_caps.*"]), "tf_caps.custom_ops"],
    package_dir={"tf_caps.custom_ops": "custom_ops"},
    package_data={
        "": ["*.js", "*.html", "*.npz"],
        "tf_caps": ["py.typed", "pretrained/*/*"],
        "tf_caps.custom_ops": ["*.h", "*.cc", "*.cu"],
    },
)
