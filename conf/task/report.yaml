# @package _global_
# rebuild the tables, figures and page of the run in out=
task:
  name: report
