# @package _global_
# Yoshida and Man: an owner of food learns to feed its partner only if it feels the partner's hunger.
# With affect.empathy.expressed=[drive] it also sees that hunger.
defaults:
  - override /environment: sharing
  - override /affect: empathy
  - override /controller: rnn
  - override /learner: ppo

controller:
  hidden: 16
player1:
  controller: passive
test:
  trials: 100
