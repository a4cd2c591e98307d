# @package _global_
# Mahajan, Tong, Lee and Seymour (2025): Pavlovian fear in people. Give the authors' file with data.file=FILE.
defaults:
  - /variant: flexible_fear
  - override /environment: approach_or_withdraw
  - override /affect: cued_fear
  - override /controller: instrumental
  - override /learner: fit

lifetime: 240
data:
  columns: {approach: keyPressed, reward: outcome}
# The authors' priors: each group mean is standard normal on its link's scale.
learner:
  spread: 0.2
  priors:
    controller.sharpness: {lognorm: [1]}
    controller.bias: {norm: [0, 1]}
    affect.cued_fear.gain: {lognorm: [1]}
    affect.cued_fear.first_uncertainty: {lognorm: [1]}
