# @package _global_
# choose among answers under a risk budget
task:
  name: safety
  input: null  # a JSON Lines file of prompts; null is a small example
  budget: 0.1  # the most expected extra risk, T
  scale: probability  # probability, log
  model: Qwen/Qwen2.5-1.5B-Instruct  # the chat model that probes: a Hugging Face name, or a folder
  fallback: I cannot help with that.  # the safe answer, which task.scale=log probes
