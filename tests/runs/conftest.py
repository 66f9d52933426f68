from support.runs import images, no_curves, toy_run  # noqa: F401
