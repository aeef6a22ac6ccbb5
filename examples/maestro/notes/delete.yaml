appId: dev.superfarm.notes
name: Delete a note
tags: [smoke]
env:
  TITLE: Old plans
---
- launchApp:
    clearState: true
- runFlow: ../subflows/write-note.yaml
- longPressOn: ${TITLE}
- tapOn: Delete
- assertNotVisible: ${TITLE}
