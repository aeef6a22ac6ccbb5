appId: dev.superfarm.notes
---
- tapOn: Sign in
- tapOn:
    id: username
- inputText: ${USERNAME}
- tapOn:
    id: password
- inputText: ${PASSWORD}
- tapOn:
    id: sign_in
