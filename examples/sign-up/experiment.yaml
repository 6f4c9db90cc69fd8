# What should our sign-up ask? Compare ratings, a grid, pairs and genres, on gain and on seconds.
protocol: signup
questions: 10
strategies:
  - popularity
  - adaptive
  - {type: informative, name: grid, ask: {kind: pick, shown: 30, at_most: 3}}
  - {type: informative, name: pairs, ask: pair, questions: 5}
  - {type: popularity, name: genres, ask: tags} # needs an item file with features
