# A change must keep 90% of what today's questions earn for new users.
protocol: signup
strategies:
  - {type: external, name: mine, call: "onboarding:ask"}
gates:
  - {strategy: mine, against: {results: reference/results.json}}
