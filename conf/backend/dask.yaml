# a Dask cluster
name: dask
address: null  # the scheduler, as tcp://HOST:PORT; null starts a cluster here
patience: 60  # seconds to wait while the cluster has no worker
