from support.runs import images, no_curves, shipped, start_command, toy_run  # noqa: F401
