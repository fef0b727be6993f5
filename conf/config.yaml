# `credal-exp --help` prints each key that has a comment behind it, here and in the folders.
defaults:
  - _self_
  - ensemble: forest
  - backend: local
  - task: setvalued
  - experiment: null

dataset: bundled  # a file, openml:ID, bundled, paper, wine, seeds, glass, ecoli, dermatology, libras, forest, balance_scale, vehicle, vowel, wine_quality, segment, or a list; as images, fashion_mnist, cifar10, mnist
source: auto  # the copy of the paper's sets: auto, bundled, openml, authors
data_dir: null  # where downloads are kept and looked for first; null is the user's cache folder
target: null  # a file's class column; null is the last
encoding: null  # a text file's encoding, such as cp1252; null is UTF-8
decimal: null  # a file's decimal mark, point or comma; null reads it from the cells
sheet: null  # the sheet of a workbook that has several
categorical: []  # columns to read as categories, whatever they look like
ignore: []  # columns to leave out
noise: 0  # the share of training labels to flip, or a list
distance: sqe  # sqe, l1, kl, pearson, inner_product, kdiv, topsoe, js, l2, l3, l1.5, chebyshev, module:function, or a list
rule: ead  # ead, max, interval_dominance, gamma_maximin, gamma_maximax, hurwicz, or a list
seed: 42  # of every random draw
n_jobs: -1  # worker processes; -1 is all cores
cache: true  # keep finished work, so that a stopped run goes on: true, false
cache_dir: null  # where it is kept; null is the user's cache folder
out: null  # the run folder; null is a new one under results/runs/
note: null  # a line for the top of the report
