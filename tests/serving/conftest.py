from support.runs import images, toy_run  # noqa: F401
