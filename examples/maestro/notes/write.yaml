appId: dev.superfarm.notes
name: Write a note
tags: [smoke]
---
- launchApp:
    clearState: true
- runFlow:
    file: ../subflows/write-note.yaml
    env:
      TITLE: Groceries
- assertVisible: Groceries
