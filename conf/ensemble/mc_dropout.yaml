# one network, with dropout left on
name: mc_dropout
members: 100  # draws of the dropout masks
width: 24  # channels of the first convolution
epochs: 15  # passes over the training images
learning_rate: 0.005  # the peak of the one-cycle schedule
dropout: 0.3  # in the dense layers
kl_weight: 0.0  # of the prior; above 0 the weights are variational
mirror: true  # train on mirror images too, unless they are digits
