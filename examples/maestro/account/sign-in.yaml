appId: dev.superfarm.notes
name: Sign in
tags: [smoke]
env:
  USERNAME: ${USERNAME || "demo"}
---
- launchApp:
    clearState: true
- runFlow: ../subflows/sign-in.yaml
- assertVisible: Signed in as ${USERNAME}
