"""What `tf-caps benchmark` measures. Importing it does not import TensorFlow.

A section is a function that takes `small`, which asks for tiny sizes, and returns a `Table`.
"""

__all__: list[str] = []

SECTIONS = {
    "likelihood": "tf_caps.benchmark.renderer:likelihood",
    "render": "tf_caps.benchmark.renderer:render",
    "poses": "tf_caps.benchmark.renderer:poses",
    "variants": "tf_caps.benchmark.renderer:variants",
    "scaling": "tf_caps.benchmark.renderer:scaling",
    "step": "tf_caps.benchmark.scae_step:measure",
    "gcae_step": "tf_caps.benchmark.scae_step:generative",
    "capsule_loop": "tf_caps.benchmark.capsule_loop:measure",
    "gcae": "tf_caps.benchmark.explaining:digits",
    "scenes": "tf_caps.benchmark.explaining:scenes",
    "start": "tf_caps.benchmark.using:start",
    "export": "tf_caps.benchmark.using:signatures",
}
