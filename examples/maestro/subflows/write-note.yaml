appId: dev.superfarm.notes
---
- tapOn: New note
- tapOn:
    id: title
- inputText: ${TITLE}
- tapOn: Save
