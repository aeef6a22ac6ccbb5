# A Maestro flow, which runs as it is:
#
#   sf auto run examples/flows/maestro-note.yaml all --var TITLE=Milk

appId: dev.superfarm.notes
tags: [smoke]
env:
  TITLE: ${TITLE || "Groceries"}
---
- launchApp

# By Maestro's rules a text is a pattern, and also matches a description.
- tapOn: New note
- tapOn:
    id: title
- inputText: ${TITLE}
- tapOn: Save
- assertVisible: ${TITLE}
