# @package _global_
# Does showing fear evolve, if it costs the sender and helps only the others? Sweep learner.relatedness.
defaults:
  - override /environment: alarm
  - override /affect: fright

affect:
  fright:
    expressed: true
    expression_gain: 0.5  # where evolution starts
controller:
  hidden: 4
evolve:
  - affect.fright.expression_gain
learner:
  generations: 500
