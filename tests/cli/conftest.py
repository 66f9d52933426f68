from support.runs import images, no_curves, start_command, toy_run  # noqa: F401
