from support.runs import images, shipped, toy_run  # noqa: F401
