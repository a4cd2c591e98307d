# @package _global_
# Any Gymnasium task: environment.id=Pendulum-v1
defaults:
  - override /environment: gym
  - override /controller: actor

# Each key applies only if the chosen learner has it.
learner:
  # These tasks run uncompiled, so evolution gets a small budget, which leaves little time to anneal.
  generations: 40
  population: 50
  trials: 2
  final_sigma_share: 1.0
  final_rate_share: 0.5
  # In so few generations, CartPole is learnt sooner when the worst trials count for more.
  worst_share: 0.33
  final_worst_share: 0.6
  # For control, DDPG needs quicker noise than the exploration study's, and a critic that keeps ahead of the actor.
  noise_sigma: 0.15
  noise_dt: 1.0
  actor_rate: 0.0003
  tau: 0.02
  # PPO too gets a small budget.
  steps: 100000
  # For DDPG and PPO.
  gamma: 0.98
test:
  trials: 100
