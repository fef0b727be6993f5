# The groups that a preset can override. Every option, with its default, is defined in the package:
# `credal-exp task=NAME --help` lists them, and `credal-exp --cfg job` prints a configuration.
defaults:
  - task: null
  - ensemble: null
  - backend: null
  - experiment: null
