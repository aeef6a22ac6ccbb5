# This fails on purpose: the app says "Wrong username or password".
appId: dev.superfarm.notes
name: A wrong password is refused
tags: [broken]
env:
  USERNAME: demo
  PASSWORD: not-this-one
---
- launchApp:
    clearState: true
- runFlow: ../subflows/sign-in.yaml
- extendedWaitUntil:
    visible: Wrong user name or password
    timeout: 1000
