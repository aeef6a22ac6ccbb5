name: open-app
description: Open an app and wait until it is in front.
variables:
  package: null
steps:
  - launch:
      package: "{package}"
      wait: {app: "{package}"}
