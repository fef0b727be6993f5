# @package _global_
# Fig. 7, from the run of table1
defaults:
  - table1
