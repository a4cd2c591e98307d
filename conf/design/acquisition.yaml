# @package _global_
# One cue alone. After n trials its strength is 1 - (1 - rate)^n.
environment:
  phases:
    - {name: acquisition, trials: 20, cues: [tone], shock: true}
