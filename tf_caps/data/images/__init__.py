"""Sets of images: folders, zips, IDX and .npz files, and tensorflow-datasets."""

__all__: list[str] = []
