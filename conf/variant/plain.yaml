# @package _global_
fit: [controller.sharpness, controller.rate]
affect:
  cued_fear: {weight: 0.0}
