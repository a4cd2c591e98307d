# @package _global_
fit: [controller.sharpness, controller.rate, controller.bias, affect.cued_fear.weight]
affect:
  cued_fear: {weight: 0.1}
