# worker processes on this machine (the default)
name: local
