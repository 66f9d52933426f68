"""What `tf-caps benchmark` measures. Importing it does not import TensorFlow."""
