# A Maestro workspace for the simulated Android's notes app. docs/start-qa.md
# runs it. One flow, tagged "broken", fails on purpose.

flows:
  - "notes/*"
  - "account/*"
excludeTags:
  - ios
