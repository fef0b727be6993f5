# @package _global_
# detect unfamiliar rows: a held-out class, or with ensemble=deep other images
task:
  name: ood
  unfamiliar: mnist  # the other images: fashion_mnist, cifar10, mnist
  likelihood: 0.9  # the relative-likelihood ensemble's alpha; null leaves it out
  rows: null  # use only so many images of each split; null is all
