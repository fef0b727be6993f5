# a Dask cluster
name: dask
address: null  # the scheduler, as tcp://HOST:PORT; null starts a cluster here
patience: 60  # seconds to wait while the cluster has no worker
certificate: null  # for tls://, a PEM file with the key and the certificate that the cluster shares
