# @package _global_
# Does showing fear evolve, if it costs the sender and helps only the others? Sweep learner.relatedness.
defaults:
  - override /environment: alarm
  - override /affect: fright
  - override /learner: ga

affect:
  fright:
    expressed: true
controller:
  hidden: 4
evolve:
  - affect.fright.expression_gain
learner:
  generations: 500
  mutation: 0.005  # the default suits a network of a thousand weights, and this one has 26
