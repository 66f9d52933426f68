"""The constellation autoencoder (Kosiorek et al., 2019): object capsules for sets of points."""
