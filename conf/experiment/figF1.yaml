# @package _global_
# Fig. F1, from the run of table1
defaults:
  - table1
