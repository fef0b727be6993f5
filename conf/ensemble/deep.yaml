# independently trained networks
name: deep
members: 10  # networks
width: 8  # channels of the first convolution
epochs: 2  # passes over the training images
learning_rate: 0.01  # the peak of the one-cycle schedule
dropout: 0.0  # in the dense layers
kl_weight: 0.0  # of the prior; above 0 the weights are variational
mirror: false  # train on mirror images too, unless they are digits
