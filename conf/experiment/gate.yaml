# @package _global_
# Does evolution find the flexible gate? The weight of fear is min(1, weight + kappa * uncertainty), and starts fixed.
defaults:
  - pavlovian
  - override /map: small
  - override /learner: cma
  - _self_

affect:
  pavlovian:
    weight: 0.3
    kappa: 0.0
evolve: [affect.pavlovian.weight, affect.pavlovian.kappa, affect.pavlovian.beta]
learner:
  # A step that hurts costs as much as ten more steps.
  objective: {pain: -1.0, steps: -0.01}
  generations: 20
  population: 10
  trials: 8
test:
  trials: 100
