app_name: agentlab
header: "agentlab: experiments on emotion in artificial agents"
footer: ""
template: |
  ${hydra.help.header}

  == Run ==
  agentlab +experiment=fear arch=rnn_notime
  agentlab +experiment=fear protocol=released arch=rnn learner=es seed=3 learner.generations=500
  agentlab +experiment=exploration affect=surprise agents=250 task.data=DIR
  agentlab +experiment=happiness agents=1000
  agentlab +experiment=gym environment.id=CartPole-v1 learner=ppo
  agentlab +experiment=mood data.file=FILE
  agentlab +experiment=dilemma player1.affect=guilt
  agentlab --plugin FILE environment=YOURS affect=YOURS
  agentlab -m +experiment=fear arch=ann,rnn 'seed=range(10)' hydra/launcher=joblib

  == Then ==
  agentlab resume FOLDER [overrides]    continue or extend a run or a sweep
  agentlab test FOLDER [overrides]      each champion again, e.g. lesion=[fear] or control=yoked
  agentlab scan FOLDER [overrides]      lesion every unit in turn, and rank the effects
  agentlab report FOLDER... [--by X]    the answer, figures and statistics, as report.html
  agentlab replay RUN                   watch test trials, in replay.html and replay.gif
  agentlab record RUN                   the test as tables of steps, trials and lives
  agentlab recover FIT...               simulate fitted people and fit them again
  agentlab export RUN                   the network, as policy.onnx
  agentlab reproduce STUDY              a paper's whole design, and a verdict on each claim

  == Extend ==
  agentlab plugins [NAME]               the parts on offer; with a name, its keys
  agentlab new-plugin NAME [--kind K]   an installable package with a working part
  agentlab check [NAME]                 try parts against the interfaces' rules
  agentlab --plugin FILE ...            use the parts in a single file
  agentlab VERB --help                  a verb's own options

  == Config groups (group=option; the experiment takes a plus) ==
  $APP_CONFIG_GROUPS
  == Config (key=value) ==
  $CONFIG
