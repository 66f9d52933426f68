"""Stacked Capsule Autoencoders (Kosiorek, Sabour, Teh and Hinton, 2019)."""
