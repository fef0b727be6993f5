"""The mathematics of credal ensembling, on arrays.

`members` is always (n, M, K): for each of n rows, M distributions over K classes. Numbers in
brackets are equations of Nguyen, Zhang and Destercke, *Credal ensembling in multi-class
classification*, Machine Learning 114:19, 2025.
"""
