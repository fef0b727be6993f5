"""Ensembles of neural networks. Importing any module here needs the `deep` extra."""
