# @package _global_
fit:
  - controller.sharpness
  - controller.rate
  - controller.bias
  - affect.cued_fear.gain
  - affect.cued_fear.first_uncertainty
  - affect.cued_fear.slowing
