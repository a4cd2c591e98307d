# @package _global_
fit: [controller.sharpness, controller.rate, controller.bias]
affect:
  cued_fear: {weight: 0.0}
