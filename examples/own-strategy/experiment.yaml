# From this folder: elicitlab run experiment.yaml --ratings RATINGS
protocol: signup
strategies:
  - popularity
  - {type: external, name: mine, call: "onboarding:ask"}
gates:
  - {strategy: mine, against: popularity}
