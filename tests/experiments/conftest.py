from support.runs import images  # noqa: F401
