# @package _global_
# Blain and Rutledge (2020): choices and momentary happiness. Give the authors' file with data.file=FILE.
defaults:
  - override /environment: two_cars
  - override /affect: momentary_happiness
  - override /controller: chance_and_points
  - override /learner: fit

lifetime: 160
data:
  columns: {points: [points_1, points_2], car: choice}
  codes: {car: {"1": 0, "2": 1}}
fit:
  - controller.rate
  - controller.sharpness
  - controller.reliance
  - affect.momentary_happiness.expectation
  - affect.momentary_happiness.surprise
  - affect.momentary_happiness.memory
  - affect.momentary_happiness.baseline
  - affect.momentary_happiness.noise
